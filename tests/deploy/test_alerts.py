"""The alert rules, the KEDA example and the manual, against what the program exports."""

import re

import yaml

from support import samples
from support.programs import ROOT

RULES = "deploy/prometheus/alerts.yaml"
KEDA = "deploy/kubernetes/keda.yaml"


def metrics_in(path):
    return set(re.findall(r"\bredisstream_[a-z_]+", (ROOT / path).read_text()))


def test_the_rules_are_valid(tool):
    assert "SUCCESS" in tool("promtool", "check", "rules", RULES)


def test_each_rule_fires_when_it_should(tool):
    cases = "tests/deploy/alert_cases.yaml"
    tool("promtool", "test", "rules", cases)
    fired = {
        check["alertname"]
        for case in yaml.safe_load((ROOT / cases).read_text())["tests"]
        for check in case["alert_rule_test"]
        if check.get("exp_alerts")
    }
    assert fired == set(re.findall(r"- alert: (\w+)", (ROOT / RULES).read_text()))


def test_the_keda_query_is_valid(tool, tmp_path):
    (trigger,) = yaml.safe_load((ROOT / KEDA).read_text())["spec"]["triggers"]
    rule = {"record": "backlog", "expr": trigger["metadata"]["query"]}
    path = tmp_path / "rules.yaml"
    path.write_text(yaml.safe_dump({"groups": [{"name": "keda", "rules": [rule]}]}))
    assert "SUCCESS" in tool("promtool", "check", "rules", path)


def test_they_name_only_metrics_that_are_exported_and_the_manual_names_all(tool, busy):
    exported = samples.exported(busy)
    for path in (RULES, KEDA):
        assert metrics_in(path)
        assert metrics_in(path) <= exported
    assert metrics_in("docs/operating.md") == exported
    tool("promtool", "check", "metrics", stdin=busy.get("/metrics")[1])
