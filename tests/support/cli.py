"""Runs the operator commands."""

import json
import os
import subprocess

import yaml

from support import manifests, programs
from support.wait import PATIENCE

FAULT = 1
NEEDS_YES = 2
BAD_OPTION = 105
TEMPLATE_VARIABLES = {"APP_ID", "NAMESPACE", "POD_NAME"}


def run(*words, status=0, env=None, program=None, **options):
    """Returns the finished process, which must have ended with `status` unless that is None."""
    inherited = {key: os.environ[key] for key in os.environ.keys() - TEMPLATE_VARIABLES}
    done = subprocess.run(
        [program or programs.component(), *map(str, words)],
        env=inherited | (env or {}),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
        **options,
    )
    assert status in (None, done.returncode), done.stdout + done.stderr
    return done


def report(*words, **options):
    return json.loads(run(*words, "--json", **options).stdout)


def settings_in(checked):
    return {row["setting"]: row["value"] for row in checked["settings"]}


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


class Operator:
    """Runs commands on a manifest for `redis`, in group "group" under `all` unless told otherwise.

    operator("group reset", topic, ...) puts the manifest after the command, and returns the JSON.
    """

    def __init__(self, rig, redis, *resources, kind=manifests.OURS, **settings):
        settings = {**redis.settings, "consumerID": "group", "deliverPolicy": "all", **settings}
        self.path = rig.folder("manifest") / "pubsub.yaml"
        self.path.write_text(yaml.safe_dump_all([manifests.pubsub(kind, settings), *resources]))

    def __call__(self, command, *words, **options):
        return report(*command.split(), self.path, *words, **options)

    def text(self, command, *words, **options):
        done = run(*command.split(), self.path, *words, **options)
        return done.stdout + done.stderr

    def error(self, command, *words, **options):
        """The one error of a command that must fail."""
        (error,) = self(command, *words, status=FAULT, **options)["errors"]
        return error


def writes(redis):
    """How many changes one node has made to its data."""
    return redis.client.info("persistence")["rdb_changes_since_last_save"]
