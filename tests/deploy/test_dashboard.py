"""The Grafana dashboard's queries, against Prometheus's parser and what the program exports."""

import json
import re

import yaml

from support.programs import ROOT

DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]
VARIABLES = DASHBOARD["templating"]["list"]


def test_each_query_is_valid(tool, tmp_path):
    values = {variable["name"]: ".*" for variable in VARIABLES} | {
        "__rate_interval": "1m",
        "__range": "1h",
    }
    filled = [re.sub(r"\$(\w+)", lambda name: values[name[1]], each["expr"]) for each in TARGETS]
    rules = [{"record": f"query{number}", "expr": expr} for number, expr in enumerate(filled)]
    path = tmp_path / "rules.yaml"
    path.write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"SUCCESS: {len(TARGETS)} rules" in tool("promtool", "check", "rules", path)


def test_each_query_names_only_metrics_and_labels_that_are_exported(busy):
    labels_of = {}
    for name, labels in re.findall(r"^(\w+)(\S*) ", busy.get("/metrics")[1], re.MULTILINE):
        # Prometheus adds the job.
        labels_of.setdefault(name, {"job"}).update(re.findall(r'(\w+)="', labels))

    queries = [target["expr"] + target.get("legendFormat", "") for target in TARGETS]
    queries += [variable["query"] for variable in VARIABLES if variable["type"] == "query"]
    for query in queries:
        (metric,) = re.findall(r"\bredisstream_\w+", query)
        assert metric in labels_of, query
        named = " ".join(
            re.findall(r"(?<=by \()[^)]*|\w+(?==~?\")|(?<={{)\w+|(?<=, )\w+(?=\)$)", query)
        )
        assert set(re.findall(r"\w+", named)) <= labels_of[metric], query
