"""Every command, flag and --json field that a release has is still there."""

import json
import re
from dataclasses import dataclass

from support import cli, programs, streams, upkeep
from support.manifests import BUILT_IN
from support.queues import TOPIC, fail_all, wait_until_drained

# Each has something to show in the state that `reports` arranges.
TOUR = [
    ("check",),
    ("inspect",),
    ("inspect", TOPIC),
    ("inspect", "missing"),
    ("dead-letters list", TOPIC, "--data"),
    ("dead-letters replay", TOPIC, "--limit", "1"),
    ("dead-letters purge", TOPIC),
    ("dead-letters purge", TOPIC, "--yes"),
    ("group create", TOPIC, "--group", "spare", "--at", "start"),
    ("group reset", TOPIC, "--group", "spare", "--to", "tail"),
    ("group reset", TOPIC, "--group", "spare", "--to", "2000-01-01T00:00:00Z", "--yes"),
    ("group delete", TOPIC, "--group", "spare"),
    ("group delete", TOPIC, "--group", "spare", "--yes"),
    ("group prune", "--idle", "1ms"),
    ("group prune", "--idle", "1ms", "--yes"),
]


@dataclass
class Usage:
    """Each parameter is as --help has it, with its default, its variable and REQUIRED."""

    positionals: list
    options: list
    subcommands: list


def usages(program, *command):
    """A Usage for the command and for each one below it."""
    text = cli.run(*command, "--help", program=program).stdout

    def section(title):
        found = re.search(rf"^{title}:\n((?: .*\n)+)", text, re.MULTILINE)
        return re.findall(r"^  (\S+(?: \S+)*)", found[1], re.MULTILINE) if found else []

    usage = Usage(section("Positionals"), section("Options"), section("Subcommands"))
    found = {" ".join(command): usage}
    for subcommand in usage.subcommands:
        found |= usages(program, *command, subcommand)
    return found


def test_commands_keep_their_flags_with_their_defaults_and_variables(release):
    old, new = usages(release.program), usages(programs.component())
    assert "--shutdown-grace TEXT=5s (Env:REDISSTREAM_SHUTDOWN_GRACE)" in old[""].options
    assert old.keys() - new.keys() == set()
    for command, was in old.items():
        now = new[command]
        assert now.positionals[: len(was.positionals)] == was.positionals, command
        assert set(was.options) - set(now.options) == set(), command
        added = {*now.positionals, *now.options} - {*was.positionals, *was.options}
        assert [parameter for parameter in added if "REQUIRED" in parameter] == [], command


def reports(rig, program):
    """What the tour shows on a Redis of its own: exit statuses, and each JSON field's type."""
    redis = rig.redis()
    client = rig.instance(rig.component(program=program), redis.settings, deliverPolicy="all")
    client.bulk_publish(TOPIC, streams.numbered(3))
    client.publish(TOPIC, "later", deliverAfter="1h")
    subscription = client.subscribe(TOPIC, fail_all, maxDeliver=1)
    wait_until_drained(redis)
    subscription.close()
    client.component.wait_for_event("closed", topic=TOPIC)
    client.subscribe(TOPIC, None, consumerID="busy", subscribeType="failover").take(3)
    upkeep.holder([client], "manager")
    upkeep.holder([client], "janitor")
    redis.client.xgroup_create(TOPIC, "dead-pod", "0")
    redis.client.xreadgroup("dead-pod", "dead-pod", {TOPIC: ">"}, count=1)

    manifest = cli.Operator(rig, redis, kind=BUILT_IN).path
    shown = set()
    for command, *words in TOUR:
        done = cli.run(*command.split(), manifest, *words, "--json", program=program, status=None)
        line = " ".join([command, *words])
        shown.add((line, "status", done.returncode))
        shown |= {(line, *field) for field in fields_of(json.loads(done.stdout))}
    return shown


def fields_of(report):
    for table, rows in report.items():
        yield table, type(rows).__name__
        for row in (row for row in rows if isinstance(row, dict)):
            for column, value in row.items():
                yield f"{table}.{column}", "present"
                if value is not None:
                    yield f"{table}.{column}", type(value).__name__


def test_commands_keep_their_json_fields_and_exit_statuses(rig, release):
    old = reports(rig, release.program)
    commands = {name for name, usage in usages(release.program).items() if not usage.subcommands}
    assert {command for command, *_ in TOUR} == commands
    tables = {(line, name) for line, name, kind in old if kind == "list"}
    filled = {(line, name.partition(".")[0]) for line, name, kind in old if kind == "present"}
    empty = {(line, name) for line, name in tables - filled if line != "inspect missing"}
    assert {name for _, name in empty} == {"notes", "warnings", "errors"}, "a table had no rows"

    assert old - reports(rig, programs.component()) == set()
