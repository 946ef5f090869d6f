"""Every setting that a release knows is still known, with the same default and the same meaning."""

import json
import re
from pathlib import Path

import pytest
import yaml

from support import cli, manifests, programs

# Every key is tried with each of these, except the keys that say where to connect.
VALUES = ["7", "90s", "true", "0", "-1"]
ADDRESSES = {"redisHost", "redisPort"}
# Values that only one key takes, and keys that need one another.
SPECIAL = [
    *({"deliverPolicy": policy} for policy in ("live", "new", "all")),
    *({"subscribeType": kind} for kind in ("shared", "failover")),
    *({"redisType": kind} for kind in ("node", "cluster")),
    {"redisHost": "127.0.0.1", "redisPort": "{port}"},
    {"redisHost": "rediss://user:password@127.0.0.1:{port}/3"},
    {"failover": "true", "sentinelMasterName": "main"},
    {"backOff": "10ms,1h30m,2d", "maxMessageBytes": "8Mi", "tags": "a || b"},
    {"useOIDC": "false", "NOLOCAL": " yes "},
]


@pytest.fixture
def check(redis):
    """check(program, settings): the report of `check --offline`.

    The settings are in the Component, and also in a Subscription.
    """

    def check(program, settings):
        resources = [
            manifests.pubsub(manifests.OURS, {**redis.settings, "consumerID": "group", **settings}),
            manifests.subscription("orders", metadata=settings),
        ]
        words = ["check", "-", "--offline", "--json"]
        done = cli.run(*words, input=yaml.safe_dump_all(resources), program=program, status=None)
        return json.loads(done.stdout)

    return check


def known_keys(check, program, candidates):
    """An empty value means the default, so every key can be offered at once."""
    report = check(program, dict.fromkeys(candidates - {"redisHost", "consumerID"}, ""))
    assert report["errors"] == []
    return candidates - set(re.findall(r'unknown key "(\w+)"', "\n".join(report["warnings"])))


@pytest.fixture
def keys(check, release):
    """The words in the release's binary that it takes as keys, aliases and unused keys included."""
    words = re.findall(rb"(?<!\w)[a-z][A-Za-z]{2,39}(?=\0)", Path(release.program).read_bytes())
    candidates = {word.decode() for word in words}
    # The linker stores a word that ends another one only there, so add those that `check` shows.
    candidates |= cli.settings_in(check(release.program, {})).keys()
    keys = known_keys(check, release.program, candidates)
    assert {"tags", "streamTTL", "spnClientId", "poolSize"} < keys < candidates
    return keys


def changes(old, new):
    """What the release's report shows, and the new one does not."""

    def ignored_in_subscription(report):
        # Release f8d363d ignores useOIDC there too, without saying so.
        warnings = (text for text in report["warnings"] if "useOIDC" not in text)
        return {text for text in warnings if "set it on the Component" in text}

    if new["errors"]:
        return new["errors"]
    missing = cli.settings_in(old).items() - cli.settings_in(new).items()
    return [*missing, *(ignored_in_subscription(new) - ignored_in_subscription(old))]


def test_every_key_is_still_known(check, keys):
    assert keys - known_keys(check, programs.component(), keys) == set()


def test_every_default_is_the_same(check, release):
    old = check(release.program, {})
    assert cli.settings_in(old)["maxDeliver"] == "17"
    assert changes(old, check(programs.component(), {})) == []


@pytest.mark.timeout(600)  # It starts about 150 processes.
@pytest.mark.parametrize("value", VALUES)
def test_a_value_that_was_taken_means_the_same(check, release, keys, value):
    changed = {}
    for key in keys - ADDRESSES:
        old = check(release.program, {key: value})
        if not old["errors"]:
            changed[key] = changes(old, check(programs.component(), {key: value}))
    assert len(changed) > 30
    assert {key: found for key, found in changed.items() if found} == {}


def test_special_values_mean_the_same(check, release, redis):
    for template in SPECIAL:
        settings = {key: value.format(port=redis.port) for key, value in template.items()}
        old = check(release.program, settings)
        assert old["errors"] == [], settings
        assert changes(old, check(programs.component(), settings)) == [], settings
