"""The last skip of a `live` group in `inspect`, and the command that undoes it."""

import shlex

import pytest

from support import cli, streams, upkeep
from support.cli import Operator, columns
from support.upkeep import TOPIC


def skip(redis, client, topic, group, *texts):
    """Has a group whose policy is unset skip these, and leaves it with no member."""
    for backlog in ([], texts):
        streams.add(redis, topic, *backlog)
        upkeep.leave_group(redis, client, group, topic)


@pytest.mark.parametrize(("topic", "group"), [(TOPIC, "group"), ("-odd topic", "-it's $HOME")])
def test_the_command_brings_the_skipped_messages_back(rig, redis, connect, component, topic, group):
    client = connect(component)
    streams.add(redis, topic, "before the group")
    skip(redis, client, topic, group, "a", "b", "c")
    operator = Operator(rig, redis, deliverPolicy="", redisHost="")
    host = f"--set=redisHost={redis.address}"

    (row,) = operator("inspect", host)["skips"]
    assert columns([row], "topic", "group", "skipped") == [(topic, group, 3)]
    assert row["undo_command"] in operator.text("inspect", host)
    program, *words = shlex.split(row["undo_command"])
    assert program == "dapr-redisstream"
    cli.run(*words)

    assert operator("inspect", host)["skips"] == []
    assert client.subscribe(topic, consumerID=group).wait_for("c") == ["a", "b", "c"]


def test_only_the_last_skip_is_kept_and_it_goes_with_the_group(rig, redis, connect, component):
    client, operator = connect(component), Operator(rig, redis)
    skip(redis, client, TOPIC, "group", "a")
    skip(redis, client, TOPIC, "group", "b", "c")
    upkeep.leave_group(redis, client, "group")
    assert columns(operator("inspect")["skips"], "skipped") == [(2,)]
    operator("group delete", TOPIC, "--yes")
    assert not [field for field in redis.client.hkeys(upkeep.key("state")) if ":group" in field]


def test_the_command_repeats_no_secret(rig, component):
    redis = rig.redis(password="open-sesame")
    skip(redis, rig.instance(component, redis.settings), TOPIC, "group", "a")
    operator = Operator(rig, redis, redisPassword="")
    text = operator.text("inspect", "--set", "redisPassword=open-sesame")
    assert "--set=redisPassword=..." in text
    assert "open-sesame" not in text
