"""`check` on all that daprd would read, and the mistakes that it warns of."""

import pytest
import yaml

from support import cli, manifests
from support.cli import FAULT, Operator, columns, settings_in
from support.cluster import Cluster

TIMEOUT = manifests.retries("inbound", timeout="30s")


def pubsub(name="pubsub", scopes=None, **settings):
    settings = {"redisHost": "127.0.0.1:1", "deliverPolicy": "all", **settings}
    component = manifests.pubsub(manifests.OURS, settings, name)
    return component | {"scopes": scopes} if scopes else component


@pytest.fixture
def write(tmp_path):
    def write(name, *resources):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(yaml.safe_dump_all(resources))
        return path

    return write


def check(*words, **options):
    return cli.report("check", "--offline", *words, **options)


def test_a_folder_is_its_yaml_files_without_its_subfolders(tmp_path, write):
    bad = {"backOff": "soon"}
    write("pubsub.yaml", pubsub(concurrency=3))
    write("read.YML", manifests.subscription("read", metadata=bad))
    write("other.yaml.bak", manifests.subscription("backup", metadata=bad))
    write("old.yaml/nested.yaml", manifests.subscription("nested", metadata=bad))
    checked = check(tmp_path, status=FAULT)
    assert settings_in(checked)["concurrency"] == "3"
    (error,) = checked["errors"]
    assert '"read": backOff' in error


def test_several_files_and_folders_are_read_together_and_each_once(write):
    component = write("a/pubsub.yaml", pubsub())
    timeout = write("b/timeout.yaml", TIMEOUT)
    assert check(component, timeout.parent, component.parent)["warnings"] == []
    bad = write("bad.yaml", manifests.subscription("odd", metadata={"backOff": "soon"}))
    assert '"odd": backOff' in check(component, timeout, bad, status=FAULT)["errors"][0]


def test_every_component_is_checked_also_after_a_bad_one(tmp_path, write):
    write("a.yaml", pubsub("bad", maxDeliver="many"), pubsub("first", concurrency=3))
    write("b.yaml", pubsub("second", concurrency=7))
    checked = check(tmp_path, status=FAULT)
    (error,) = checked["errors"]
    assert error.startswith('Component "bad": maxDeliver')
    rows = [row for row in checked["settings"] if row["setting"] == "concurrency"]
    assert columns(rows, "component", "value") == [("first", "3"), ("second", "7")]
    assert [note for note in checked["notes"] if "is valid" in note] == [
        f'Component "{name}" is valid. Redis was not asked.' for name in ("first", "second")
    ]


def test_scopes_and_namespaces_choose_as_in_daprd(tmp_path, write):
    elsewhere = pubsub(concurrency=9)
    elsewhere["metadata"]["namespace"] = "staging"
    write("a.yaml", pubsub(scopes=["shop"], concurrency=3), pubsub(scopes=["mail"], concurrency=7))
    write("b.yaml", elsewhere)
    write("c.yaml", manifests.subscription("t", metadata={"backOff": "soon"}) | {"scopes": ["x"]})
    here = [tmp_path, "--namespace", "default"]
    assert settings_in(check(*here, "--app-id", "mail"))["concurrency"] == "7"
    assert "keep it from this app" in check(*here, "--app-id", "y", status=FAULT)["errors"][0]
    (clash,) = check(tmp_path, "--app-id", "mail", status=FAULT)["errors"]
    assert 'b.yaml has another Component named "pubsub"' in clash


def test_a_state_store_of_the_same_name_draws_a_warning(write):
    (warning,) = check(write("all.yaml", pubsub(), manifests.pubsub("state.redis", {})))["warnings"]
    assert 'another Component named "pubsub"' in warning


def test_a_fault_names_its_own_file(tmp_path, write):
    assert "no .yaml or .yml file" in check(tmp_path, status=FAULT)["errors"][0]
    component = write("pubsub.yaml", pubsub())
    broken = tmp_path / "broken.yaml"
    broken.write_text("a: [\n")
    assert check(component, broken, status=FAULT)["errors"][0].startswith(f"{broken}: line ")
    broken.unlink()
    component.write_text(component.read_text().replace("value: all", "value: {podName}"))
    first = write("timeout.yaml", TIMEOUT)
    assert check(first, component, status=FAULT)["errors"][0].startswith(f"{component}: line ")


def test_the_other_commands_take_a_folder_too(tmp_path, write, redis):
    write("pubsub.yaml", pubsub(**redis.settings))
    write("subscription.yaml", manifests.subscription("orders", metadata={"consumerID": "billing"}))
    cli.run("group", "create", tmp_path, "orders")
    assert len(redis.client.xinfo_consumers("orders", "billing")) == 0


def bulk(**options):
    return manifests.subscription("t", bulkSubscribe={"enabled": True, **options})


MISTAKES = {
    "dead-letter-topic": (manifests.subscription("t", deadLetterTopic="d"), "deadLetterStream"),
    "batch": (bulk(maxMessagesCount=11), "a batch of 11"),
    "default-batch": (bulk(), "a batch of 100"),
    "pubsubname": (manifests.subscription("t", "pubsup"), 'pubsubname is "pubsup"'),
    "star": (manifests.subscription("user.*"), "no wildcards"),
    "hash": (manifests.subscription("user/#"), "no wildcards"),
    "api-version": (manifests.subscription("t") | {"apiVersion": "dapr.io/v1"}, "daprd ignores"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_draws_one_warning(write, mistake):
    subscription, advice = MISTAKES[mistake]
    (warning,) = check(write("all.yaml", pubsub(), TIMEOUT, subscription))["warnings"]
    assert advice in warning


def test_what_only_resembles_a_mistake_draws_none(write):
    fine = [bulk(maxMessagesCount=10), bulk(enabled=False), bulk(), manifests.subscription("c++#1")]
    fine[2]["spec"]["metadata"] = {"concurrency": "100"}
    fine += [manifests.pubsub("pubsub.kafka", {}, "kafka"), manifests.subscription("a.*", "kafka")]
    assert check(write("all.yaml", pubsub(), TIMEOUT, *fine))["warnings"] == []


DEFAULT = {
    "apiVersion": "dapr.io/v1alpha1",
    "kind": "Resiliency",
    "spec": {"policies": {"timeouts": {"DefaultComponentInboundTimeoutPolicy": "30s"}}},
}
RESILIENCIES = {
    "none": ([], False),
    "inbound": ([TIMEOUT], True),
    "outbound": ([manifests.retries("outbound", timeout="30s")], False),
    "another component's": ([manifests.retries("inbound", "other", timeout="30s")], False),
    "another app's": ([TIMEOUT | {"scopes": ["mail"]}], False),
    "default": ([DEFAULT], True),
    "default, but targeted": ([DEFAULT, manifests.retries("inbound")], False),
}


@pytest.mark.parametrize("case", RESILIENCIES)
def test_the_inbound_timeout_is_looked_for_as_daprd_does(tmp_path, write, case):
    resiliencies, has_timeout = RESILIENCIES[case]
    write("pubsub.yaml", pubsub(scopes=["shop"]))
    for number, resiliency in enumerate(resiliencies):
        write(f"{number}.yaml", resiliency)
    warnings = check(tmp_path)["warnings"]
    assert ["inbound timeout" in text for text in warnings] == ([] if has_timeout else [True])


def test_a_resiliency_behind_another_document_does_not_count_in_a_folder(tmp_path, write):
    write("all.yaml", pubsub(), TIMEOUT)
    ignored, missing = check(tmp_path)["warnings"]
    assert "a file of its own" in ignored
    assert "inbound timeout" in missing


def test_a_component_alone_says_that_the_timeout_was_not_checked(write):
    checked = check(write("pubsub.yaml", pubsub()))
    assert checked["warnings"] == []
    assert any("Not checked" in note and "inbound timeout" in note for note in checked["notes"])


def test_an_evicting_redis(rig):
    redis = rig.redis("maxmemory-policy allkeys-lru")
    (warning,) = Operator(rig, redis)("check")["warnings"]
    assert "allkeys-lru" in warning
    redis.client.config_set("maxmemory-policy", "volatile-lru")
    checked = Operator(rig, redis)("check")
    assert checked["warnings"] == []
    assert "maxmemory-policy" not in str(checked["notes"])


def test_each_master_of_a_cluster_is_asked(rig):
    cluster = Cluster(rig)
    operator = Operator(rig, cluster)
    masters = cluster.client.get_primaries()
    assert len(masters) == 3
    for master in masters:
        cluster.client.config_set("maxmemory-policy", "allkeys-lfu", target_nodes=master)
        assert "allkeys-lfu" in operator("check")["warnings"][0]
        cluster.client.config_set("maxmemory-policy", "noeviction", target_nodes=master)


def test_a_full_redis_is_found_also_where_it_will_not_tell_its_policy(rig):
    redis = rig.redis("user app on >secret ~* +@all -@dangerous", "maxmemory 1")
    checked = Operator(rig, redis, redisUsername="app", redisPassword="secret")("check")
    (warning,) = checked["warnings"]
    assert "Redis is full" in warning
    assert any("maxmemory-policy (the server will not tell" in note for note in checked["notes"])


def test_a_nearly_full_redis(rig, redis):
    redis.client.setrange("ballast", 20_000_000, "x")
    redis.client.config_set("maxmemory", int(redis.client.info("memory")["used_memory"] * 1.05))
    (warning,) = Operator(rig, redis)("check")["warnings"]
    assert "nearly full" in warning


@pytest.mark.parametrize("wrapped", [False, True], ids=["file", "az show"])
def test_azure_container_apps_format_is_named(write, wrapped):
    azure = {"componentType": "pubsub.redis", "version": "v1", "metadata": [{"name": "redisHost"}]}
    path = write("azure.yaml", {"name": "pubsub", "properties": azure} if wrapped else azure)
    assert "Azure Container Apps' format" in check(path, status=FAULT)["errors"][0]


def nested(template, levels=9):
    lines = ["a0: &a0 {name: x}"]
    for level in range(1, levels):
        aliases = ", ".join([f"*a{level - 1}"] * 50)
        lines.append(f"a{level}: &a{level} {template.replace('ALIASES', aliases)}")
    return "\n".join([*lines, f"items: [*a{levels - 1}]", ""])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (nested("[ALIASES]"), "limit of 1 MiB"),
        (nested("{<<: [ALIASES]}"), "limit of 1 MiB"),
        ("a: &a {<<: [*a, *a]}\n", "an anchor contains itself"),
    ],
    ids=["lists", "merges", "itself"],
)
def test_aliases_that_stand_for_too_much_are_refused(write, text, cause):
    path = write("pubsub.yaml", pubsub())
    path.write_text(text + path.read_text())
    assert cause in check(path, status=FAULT)["errors"][0]


def test_aliases_within_the_limit_are_followed(write):
    shared = manifests.subscription("t", metadata={"backOff": "soon"})
    path = write("all.yaml", {"kind": "List", "items": [pubsub(), *[shared] * 200]})
    assert "*id001" in path.read_text()
    assert '"t": backOff' in check(path, status=FAULT)["errors"][0]
