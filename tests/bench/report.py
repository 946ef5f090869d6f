"""Writes a run as JSON and as Markdown."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from bench import chart, goals, regressions
from bench.goals import Goal, Verdict
from bench.regressions import Comparison
from bench.results import Ref, Results, number
from bench.runner import Outcome
from bench.stack import OURS, RELEASE
from bench.workloads import ALL

QUICK_WARNING = (
    "**A quick run: the sizes are far below those named, and the figures mean nothing.**"
)
NOTES = """\
docs/performance.md describes the workloads. A cell is the median of the rounds, then the lowest and
the highest. In figure names, `cpu_us` is microseconds of CPU a message, and `rate` is a count a
second."""
# The figures that have no goal but that a reader needs, to size a system or to read another row.
OTHER_FIGURES = {
    "Publish, 32 in flight, Redis 1 ms away: messages/s": ("publish/1ms", "rate"),
    "Open a subscription, Redis 20 ms away: ms": ("open/20ms", "open_ms"),
    "A message on a quiet topic, Redis 20 ms away: ms": ("quiet", "quiet_ms"),
    "A message on a busy topic, Redis 20 ms away: ms": ("quiet", "busy_ms"),
    "Publish without daprd: messages/s": ("alone/publish", "rate"),
    "Publish without daprd: the component's CPU, µs a message": (
        "alone/publish",
        "component_cpu_us",
    ),
    "Delivery without daprd: messages/s": ("alone/drain", "rate"),
    "Delivery without daprd: the component's CPU, µs a message": (
        "alone/drain",
        "component_cpu_us",
    ),
    "One pod with one idle topic: connections": ("idle/pod", "connections"),
    "One pod with one idle topic: MiB": ("idle/pod", "component_mib"),
    "10,000 idle topics: % of a Redis core": ("idle/node", "redis_core_percent"),
    "A changing 100 of 10,000 topics: median ms to the handler": ("idle/node", "median_ms"),
    "A changing 100 of 10,000 topics: p99 ms to the handler": ("idle/node", "p99_ms"),
    "1,000 groups on one idle topic: connections": ("groups/1000", "connections"),
    "1,000 groups on one idle topic: requests/s": ("groups/1000", "requests_per_s"),
    "What the relay adds for 1 ms": ("relay", "added_at_1_ms"),
    "What the relay adds for 20 ms": ("relay", "added_at_20_ms"),
}
_TARGET_TITLES = ("Built-in", "Ours", "The limit")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Empty if there are no rows."""
    top, *lines = ("| " + " | ".join(map(str, line)) + " |" for line in [header, *rows])
    return "\n".join([top, "|" + "---|" * len(header), *lines]) if lines else ""


def _cells(results: Results, ref: Ref) -> list[object]:
    return [results.summary(replace(ref, target=target)) or "" for target in ALL]


def _result(verdict: Verdict) -> str:
    ratio = f"{number(verdict.value)}, " if verdict.base else ""
    if verdict.met:
        return f"{ratio}met"
    return "**FAILED**" if verdict.goal.required else f"**{ratio}missed**"


def goal_tables(results: Results, verdicts: list[Verdict]) -> list[str]:
    def among(wanted: list[Goal]) -> list[Verdict]:
        return [verdict for verdict in verdicts if verdict.goal in wanted]

    counts = ([v.goal.title, v.ours, v.goal, _result(v)] for v in among(goals.REQUIREMENTS))
    ratios = (
        [v.goal.title, *_cells(results, v.goal.ours), v.goal, _result(v)]
        for v in among(goals.BESIDE_THE_BUILT_IN)
    )
    pairs = (
        [[v.goal.title, v.ours, v.base, v.goal, _result(v)] for v in among(wanted)]
        for wanted in (goals.SETTINGS, goals.GROWTH)
    )
    return [
        _table(["Workload", "Ours", "Requirement", "Result"], counts),
        _table(["Workload", *_TARGET_TITLES, "Goal", "Result"], ratios),
        *(_table(["Workload", "Measured", "Against", "Goal", "Result"], rows) for rows in pairs),
    ]


def other_table(results: Results) -> str:
    rows = (
        [title, *cells]
        for title, (workload, figure) in OTHER_FIGURES.items()
        if any(cells := _cells(results, Ref(workload, "", figure)))
    )
    return _table(["Workload", *_TARGET_TITLES], rows)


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
    rows = (
        [workload, f"`{figure}`", target, summary.rounds, summary]
        for workload, targets in results.samples.items()
        for figure in sorted({name for samples in targets.values() for name in samples[0]})
        for target in targets
        if (summary := results.summary(Ref(workload, target, figure)))
    )
    return _table(["Workload", "Figure", "Target", "Rounds", "Value"], rows)


@dataclass
class Run:
    machine: dict[str, str]
    quick: bool
    results: Results = field(default_factory=Results)
    failed: list[str] = field(default_factory=list)
    measured_at: dict[str, str] = field(default_factory=dict)  # By workload.

    def resume(self, folder: Path) -> None:
        """Takes over the workloads that were saved there, if they were of the same size."""
        path = folder / "results.json"
        saved = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
        if saved.get("quick") == self.quick and "measured_at" in saved:
            self.results, self.failed = Results(saved["samples"]), saved["failed"]
            self.measured_at = saved["measured_at"]

    def record(self, outcome: Outcome) -> None:
        """Replaces all of the workload's samples, so that no ratio mixes two runs of it."""
        self.failed = [name for name in self.failed if name != outcome.workload]
        self.measured_at[outcome.workload] = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
        if outcome.samples is None:
            self.results.samples.pop(outcome.workload, None)
            self.failed.append(outcome.workload)
        else:
            self.results.samples[outcome.workload] = outcome.samples

    def save(self, folder: Path) -> None:
        files = {"results.json": self.as_json(), "results.md": self.as_markdown()}
        for name, text in (files | {"chart.svg": chart.draw(self.results)}).items():
            draft = folder / f"{name}.new"
            draft.write_text(text, encoding="utf-8")
            draft.replace(folder / name)

    def unmet(self) -> list[str]:
        """The workloads that went wrong or missed a requirement. A quick run can miss none."""
        verdicts = [] if self.quick else goals.judge(self.results)
        missed = (v.goal.ours.workload for v in verdicts if v.goal.required and not v.met)
        return list(dict.fromkeys([*self.failed, *missed]))

    def headline(self) -> str:
        """The tables that docs/performance.md holds, and any warnings."""
        sections = [QUICK_WARNING] if self.quick else []
        sections += goal_tables(self.results, goals.judge(self.results))
        sections += [other_table(self.results), release_table(regressions.compare(self.results))]
        if self.failed:
            sections.append(f"**Went wrong, and so left out: {', '.join(self.failed)}.**")
        return "\n\n".join(filter(None, sections))

    def as_markdown(self) -> str:
        sections = ["# Benchmark", self.headline(), NOTES]
        sections += ["![Messages a second, by workload and target](chart.svg)"]
        sections += ["## Machine", _table(["Item", "Value"], self.machine.items())]
        sections += ["## All figures", figure_table(self.results)]
        return "\n\n".join(sections) + "\n"

    def as_json(self) -> str:
        verdicts = [
            {"title": v.goal.title, "goal": str(v.goal), "value": v.value, "met": v.met}
            | {"workload": v.goal.ours.workload, "required": v.goal.required}
            | {"ours": asdict(v.ours), "base": asdict(v.base) if v.base else None}
            for v in goals.judge(self.results)
        ]
        compared = [
            asdict(each) | {"ratio": each.ratio, "verdict": each.verdict}
            for each in regressions.compare(self.results)
        ]
        document = {"machine": self.machine, "quick": self.quick, "failed": self.failed}
        document |= {"goals": verdicts, "against_release": compared}
        document |= {"measured_at": self.measured_at, "samples": self.results.samples}
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
