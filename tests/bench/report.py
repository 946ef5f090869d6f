"""Writes a run as JSON and as Markdown."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace

from bench.goals import Verdict
from bench.regressions import Comparison
from bench.results import Ref, Results, number
from bench.stack import OURS, RELEASE
from bench.workloads import ALL

QUICK_WARNING = (
    "**A quick run: the sizes are far below those named, and the figures mean nothing.**"
)
NOTES = """\
- A cell is the median of the rounds, then the lowest and the highest. A ratio is of two medians.
  A goal with no ratio is judged by the worst round. A row with 1 round ran once.
- Messages are 256 bytes, inside a CloudEvent. Rates leave out the first tenth of the messages.
- The limit is a pluggable component with no broker. `alone` and `reopen` run without daprd.
- In `gateway`, a missed message has the age that it had when the run ended, so the built-in's p99
  is a lower bound. A subscription is not owed what was published in its last 250 ms.
- `backlog` and `large` take only the head of the backlog, with a pause after each message.
- `latency`, `latency-light` and `gateway` aim at 1,000, 250 and 500 messages/s. Their `rate` is
  what was reached.
- Against the release, "with noise" is a 98% interval for the ratio. A figure is worse, or better,
  only if the whole interval is. That takes at least 5 rounds.
- In figure names, `cpu_us` is microseconds of CPU a message, and `rate` is a count a second."""


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def _cells(results: Results, ref: Ref, targets: Sequence[str] = ALL) -> list[object]:
    return [results.summary(replace(ref, target=target)) or "" for target in targets]


def goal_table(results: Results, verdicts: list[Verdict]) -> str:
    rows = (
        [
            verdict.goal.title,
            verdict.ours.rounds,
            *_cells(results, verdict.goal.ours),
            verdict.goal,
            number(verdict.value) if verdict.base else "",
            "met" if verdict.met else "**missed**",
        ]
        for verdict in verdicts
    )
    return _table(["Workload", "Rounds", *ALL, "Goal", "Ratio", "Result"], rows)


def release_table(comparisons: list[Comparison]) -> str:
    rows = (
        [
            each.workload,
            f"`{each.figure}`",
            each.release,
            each.ours,
            f"{each.ratio:.2f}",
            "{:.2f} to {:.2f}".format(*each.interval) if each.interval else "",
            "**worse**" if each.verdict == "worse" else each.verdict,
        ]
        for each in comparisons
    )
    return _table(["Workload", "Figure", RELEASE, OURS, "Ratio", "With noise", "Result"], rows)


def figure_table(results: Results) -> str:
    measured = {target for targets in results.samples.values() for target in targets}
    columns = [target for target in (*ALL, RELEASE) if target in measured]
    rows = []
    for workload, targets in results.samples.items():
        figures = {name for samples in targets.values() for name in samples[0]}
        for figure in sorted(figures):
            cells = _cells(results, Ref(workload, "", figure), columns)
            rows.append([workload, f"`{figure}`", *cells])
    return _table(["Workload", "Figure", *columns], rows)


@dataclass(frozen=True)
class Run:
    machine: dict[str, str]
    quick: bool
    results: Results
    verdicts: list[Verdict]
    comparisons: list[Comparison]
    failed: list[str]

    def headline(self) -> str:
        """The tables of verdicts, or of figures if these workloads have none, and any warnings."""
        sections = [QUICK_WARNING] if self.quick else []
        if self.verdicts:
            sections.append(goal_table(self.results, self.verdicts))
        if self.comparisons:
            sections.append(release_table(self.comparisons))
        if self.results.samples and not (self.verdicts or self.comparisons):
            sections.append(figure_table(self.results))
        if self.failed:
            sections.append(f"**Went wrong, and so left out: {', '.join(self.failed)}.**")
        return "\n\n".join(sections)

    def as_markdown(self) -> str:
        sections = ["# Benchmark", self.headline(), NOTES]
        sections += ["![Messages a second, by workload and target](chart.svg)"]
        sections += ["## Machine", _table(["Item", "Value"], self.machine.items())]
        if self.verdicts or self.comparisons:
            sections += ["## All figures", figure_table(self.results)]
        return "\n\n".join(sections) + "\n"

    def as_json(self) -> str:
        goals = [
            {"title": v.goal.title, "goal": str(v.goal), "value": v.value, "met": v.met}
            | {"ours": asdict(v.ours), "base": asdict(v.base) if v.base else None}
            for v in self.verdicts
        ]
        document = {"machine": self.machine, "quick": self.quick, "failed": self.failed}
        compared = [asdict(c) | {"ratio": c.ratio, "verdict": c.verdict} for c in self.comparisons]
        document |= {"goals": goals, "against_release": compared, "samples": self.results.samples}
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
