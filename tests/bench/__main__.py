"""Measures this component beside Dapr's built-in one and beside a component with no broker.

A missed goal is reported, and so is a figure that is worse than the last release's. A missed
requirement, or a lost, repeated or reordered message, makes the exit status 1. The results are
saved after each workload.
"""

import argparse
import contextlib
import resource
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from bench import machine, regressions, report, runner
from bench.stack import OURS, RELEASE
from bench.workloads import IdleWorkload, Workload, family, workloads
from support.programs import ROOT
from support.releases import RELEASES


def parse_arguments() -> argparse.Namespace:
    names = list(dict.fromkeys(n for w in workloads(quick=False) for n in (family(w.name), w.name)))
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    only = f"run these, and keep the saved results of the rest: {', '.join(names)}"
    add("--only", nargs="+", choices=names, metavar="NAME", help=only)
    add("--rounds", type=int, metavar="N", help="default 3 or 5; idle and memory ones run once")
    add("--against-release", action="store_true", help="also measure the last release, and compare")
    add("--release-only", action="store_true", help="run nothing but that comparison")
    add("--quick", action="store_true", help="one tiny round of all that, to check that it runs")
    add("--output", type=Path, help="default build/bench, or quick/ or release/ inside it")
    arguments = parser.parse_args()
    arguments.against_release |= arguments.release_only or arguments.quick
    if arguments.rounds is None and arguments.quick:
        arguments.rounds = 1
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.output is None:
        kind = "quick" if arguments.quick else "release" if arguments.release_only else ""
        arguments.output = ROOT / "build/bench" / kind
    return arguments


def choose(arguments: argparse.Namespace) -> list[Workload | IdleWorkload]:
    chosen = []
    for workload in workloads(arguments.quick):
        if arguments.only and not {workload.name, family(workload.name)} & set(arguments.only):
            continue
        compared = arguments.against_release and workload.name in regressions.COMPARED
        if isinstance(workload, Workload) and workload.rounds > 1:
            if compared:
                others = (OURS,) if arguments.release_only else workload.targets
                workload = replace(workload, targets=(*others, RELEASE), rounds=regressions.ROUNDS)
            workload = replace(workload, rounds=arguments.rounds or workload.rounds)
        if compared or not arguments.release_only:
            chosen.append(workload)
    return chosen


def main() -> None:
    arguments = parse_arguments()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    chosen = choose(arguments)
    if not chosen:
        sys.exit(f"Only these are compared with the release: {', '.join(regressions.COMPARED)}")
    with_release = any(isinstance(each, Workload) and RELEASE in each.targets for each in chosen)
    if with_release:
        build = [str(ROOT / "scripts/build-release"), RELEASES[-1].commit]
        if subprocess.run(build, stdout=subprocess.DEVNULL, check=False).returncode:
            sys.exit(1)
    arguments.output.mkdir(parents=True, exist_ok=True)
    run = report.Run(machine.describe(with_release), arguments.quick)
    if arguments.only:
        run.resume(arguments.output)

    start = time.monotonic()
    unfinished = [workload.name for workload in chosen]
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(runner.run(chosen)) as outcomes:
        for outcome in outcomes:
            run.record(outcome)
            run.save(arguments.output)
            unfinished.remove(outcome.workload)
    print(f"\n{run.headline()}\n\nIt took {time.monotonic() - start:.0f} s.", end=" ")
    print(f"results.json, results.md and chart.svg are in {arguments.output}", flush=True)
    if again := [each.name for each in chosen if each.name in (*unfinished, *run.unmet())]:
        sys.exit(f"Failed or unfinished. To run them again, add: --only {' '.join(again)}")


if __name__ == "__main__":
    main()
