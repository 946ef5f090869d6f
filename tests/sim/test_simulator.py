"""Runs the simulator. SIMULATOR_SECONDS says for how long to try seeds."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest

from support import programs

SECONDS = int(os.environ.get("SIMULATOR_SECONDS") or 3)
RUNNERS = 2
SEEDS_APART = 150  # The two stay within the long run's seeds, so a faster machine gets no surprise.
SHORT = ["--length", "40"]


def run(*arguments, program="simulator"):
    path = Path(programs.component()).parent / program
    return subprocess.run(
        [path, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


@pytest.mark.timeout(SECONDS + 180)
@pytest.mark.parametrize("runner", range(RUNNERS))
def test_no_seed_breaks_a_guarantee(runner):
    result = run("--seed", 1 + runner * SEEDS_APART, "--seconds", SECONDS, "--faults", 100)
    assert result.returncode == 0, result.stdout
    print(result.stdout.splitlines()[-1])


def test_the_checks_and_the_blocking_reads_pass_their_own_tests():
    result = run("--gtest_brief=1", program="simulator-tests")
    assert result.returncode == 0, result.stdout


def test_a_seed_replays_exactly():
    """The digest covers each byte to and from Redis, and its time."""
    together = re.findall(r"^seed \d+: .*", run(*SHORT, "--seed", 31, "--seeds", 2).stdout, re.M)
    first, second = (run(*SHORT, "--seed", 32, "--trace", "events").stdout for _ in range(2))
    assert "FAULT redis-restart" in first
    assert first.splitlines() == second.splitlines()
    assert together[1] in first
    assert len({line.split("digest")[1] for line in together}) == 2


@functools.cache
def passes(seed):
    return run(*SHORT, "--seed", seed).returncode == 0


# Each seed is one whose scenario gives the saboteur something to break. A change to the simulator
# gives seeds other scenarios, so the next ones are tried too.
@pytest.mark.parametrize(
    ("sabotage", "first_seed", "check"),
    [
        ("ack-unhandled", 14, "lost"),
        ("charge-unseen", 14, "attempts"),
        ("repeat-writes", 29, "stored twice"),
        ("swallow-acks", 48, "progress"),
        ("open-early", 1, "replay"),
        ("open-late", 48, "gap"),
        ("no-failover", 24, "order"),
        ("no-delay", 40, "early"),
        ("mute-drops", 29, "counted"),
        ("deaf-watch", 47, "asleep"),
        ("no-key-shared", 11, "key overlap"),
        ("no-key-shared", 11, "key order"),
        ("litter", 33, "litter"),
        ("hide-marks", 48, "unmarked gap"),
        ("raise-marks", 48, "false mark"),
        ("no-identity", 48, "stored twice"),
        ("no-receipts", 14, "stored twice"),
        ("no-receipts", 51, "buried twice"),
        ("no-memory-wake", 42, "asleep"),
    ],
)
def test_a_saboteur_is_caught(sabotage, first_seed, check):
    for seed in range(first_seed, first_seed + 40):
        arguments = ["--seed", str(seed), *SHORT, "--sabotage", sabotage]
        result = run(*arguments)
        if f"breaks '{check}'" in result.stdout:
            break
    assert passes(seed)
    assert result.returncode == 1
    assert f"seed {seed} breaks '{check}'" in result.stdout
    assert re.search(r"^ +\d+\.\d{4} redis .* <m\d+> stored as ", result.stdout, re.M)
    assert f"simulator {' '.join(arguments)} --trace events\n" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--seed", "x"], "--seed needs a whole number"),
        (["--sabotage", "x"], "no sabotage 'x'"),
        (["--sead", "1"], "no option '--sead'"),
    ],
)
def test_a_bad_option_is_named(arguments, complaint):
    result = run(*arguments)
    assert result.returncode == 2
    assert complaint in result.stdout


def test_a_missing_server_fails_the_run(monkeypatch):
    monkeypatch.setenv("REDIS_SERVER", "/no/such/redis-server")
    result = run()
    assert result.returncode == 1
    assert "cannot run /no/such/redis-server" in result.stdout
