"""Measures this component beside Dapr's built-in one and beside a component with no broker.

A missed goal is reported, and so is a figure that is worse than the last release's. A lost,
repeated or reordered message makes the exit status 1.
"""

import argparse
import resource
import subprocess
import sys
import time
import traceback
from dataclasses import replace
from pathlib import Path

from bench import chart, goals, machine, regressions, report
from bench.load import WrongRun
from bench.results import Results, number
from bench.stack import OURS, RELEASE
from bench.workloads import Workload, workloads
from support.programs import ROOT
from support.releases import RELEASES


def parse_arguments() -> argparse.Namespace:
    names = list(dict.fromkeys(n for w in workloads(quick=False) for n in (w.family, w.name)))
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=names, metavar="NAME", help=f"any of: {', '.join(names)}")
    add("--rounds", type=int, metavar="N", help="default 5; idle and memory workloads run once")
    add("--against-release", action="store_true", help="also measure the last release, and compare")
    add("--release-only", action="store_true", help="run nothing but that comparison")
    add("--quick", action="store_true", help="one tiny round of all that, to check that it runs")
    add("--output", type=Path, default=ROOT / "build/bench", help="default build/bench")
    arguments = parser.parse_args()
    arguments.against_release |= arguments.release_only or arguments.quick
    if arguments.rounds is None:
        arguments.rounds = 1 if arguments.quick else 5
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def choose(arguments: argparse.Namespace) -> list[Workload]:
    chosen = []
    for workload in workloads(arguments.quick):
        if arguments.only and not {workload.name, workload.family} & set(arguments.only):
            continue
        if arguments.against_release and workload.name in regressions.COMPARED:
            others = (OURS,) if arguments.release_only else workload.targets
            chosen.append(replace(workload, targets=(*others, RELEASE)))
        elif not arguments.release_only:
            chosen.append(workload)
    return chosen


def schedule(chosen: list[Workload], rounds: int) -> list[tuple[Workload, str]]:
    """Targets take turns, and a different one goes first in each round."""
    return [
        (workload, workload.targets[(first + turn) % len(workload.targets)])
        for workload in chosen
        for first in range(1 if workload.once else rounds)
        for turn in range(len(workload.targets))
    ]


def measure(steps: list[tuple[Workload, str]]) -> tuple[Results, list[str]]:
    """Also returns the workloads that went wrong, whose samples are all dropped."""
    results = Results()
    failed: list[str] = []
    start = time.monotonic()
    for step, (workload, target) in enumerate(steps, 1):
        if workload.name in failed:
            continue
        label = f"[{step}/{len(steps)} {time.monotonic() - start:.0f}s] {workload.name}, {target}:"
        print(label, end=" ", file=sys.stderr, flush=True)
        try:
            figures = workload.measure(target)
        except (WrongRun, AssertionError):
            traceback.print_exc(limit=0)
            failed.append(workload.name)
            results.samples.pop(workload.name, None)
            continue
        results.add(workload.name, target, figures)
        print(*(f"{name}={number(v)}" for name, v in figures.items() if v), file=sys.stderr)
    return results, failed


def main() -> None:
    arguments = parse_arguments()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    chosen = choose(arguments)
    if not chosen:
        sys.exit(f"Only these are compared with the release: {', '.join(regressions.COMPARED)}")
    if arguments.against_release:
        build = [str(ROOT / "scripts/build-release"), RELEASES[-1].commit]
        if subprocess.run(build, stdout=subprocess.DEVNULL, check=False).returncode:
            sys.exit(1)
    arguments.output.mkdir(parents=True, exist_ok=True)
    facts = machine.describe(arguments.against_release)
    results, failed = measure(schedule(chosen, arguments.rounds))

    verdicts = [] if arguments.release_only else goals.judge(results)
    run = report.Run(
        facts, arguments.quick, results, verdicts, regressions.compare(results), failed
    )
    files = {"results.json": run.as_json(), "results.md": run.as_markdown()}
    for name, text in (files | {"chart.svg": chart.draw(results)}).items():
        (arguments.output / name).write_text(text, encoding="utf-8")
    print(
        f"\n{run.headline()}\n\nWrote results.json, results.md and chart.svg to {arguments.output}"
    )
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
