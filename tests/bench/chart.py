"""Draws the rates as an SVG bar chart. Each workload has its own scale."""

from html import escape

from bench.results import Ref, Results, Summary, number
from bench.stack import BUILT_IN, LIMIT, OURS

TITLES = {
    "publish": "Publish, 32 in flight",
    "publish/1ms": "Publish, Redis 1 ms away",
    "publish/20ms": "Publish, Redis 20 ms away",
    "publish-serial": "Publish, one at a time",
    "bulk": "Bulk publish, 100 a call",
    "delivery/0ms": "Delivery, parallel daprd",
    "delivery/1ms": "Delivery, Redis 1 ms away",
    "delivery/20ms": "Delivery, Redis 20 ms away",
    "drain": "Delivery, serial daprd",
    "drain-ordered": "The same, concurrency 1",
}
COLOURS = {BUILT_IN: "#e69f00", OURS: "#0072b2", LIMIT: "#b8b8b8"}
WIDTH, MARGIN, BARS_LEFT, LONGEST_BAR, ROW = 790, 16, 310, 400, 20


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(text)}</text>'


def _bar(top: int, target: str, rate: Summary, scale: float) -> list[str]:
    lowest, highest = BARS_LEFT + rate.lowest * scale, BARS_LEFT + rate.highest * scale
    return [
        _text(BARS_LEFT - 8, top + 12, target, 'text-anchor="end"'),
        f'<rect x="{BARS_LEFT}" y="{top}" width="{rate.median * scale:.0f}" height="16" '
        f'fill="{COLOURS[target]}"/>',
        f'<path d="M{lowest:.0f} {top + 8}H{highest:.0f}" stroke="black"/>',
        _text(highest + 6, top + 12, number(rate.median)),
    ]


def draw(results: Results) -> str:
    heading = "Messages a second: the median, and a line from the lowest round to the highest"
    shapes = [_text(MARGIN, 26, heading, 'font-weight="bold"')]
    top = 46
    for workload, title in TITLES.items():
        rates = {t: rate for t in COLOURS if (rate := results.summary(Ref(workload, t, "rate")))}
        if not rates:
            continue
        scale = LONGEST_BAR / max(rate.highest for rate in rates.values())
        shapes.append(_text(MARGIN, top + 12, title))
        for target, rate in rates.items():
            shapes += _bar(top, target, rate, scale)
            top += ROW
        top += MARGIN
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top}" '
        f'viewBox="0 0 {WIDTH} {top}" font-family="sans-serif" font-size="13">'
    )
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([start, background, *shapes, "</svg>", ""])
