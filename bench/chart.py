"""Draws Loremesh beside the best peer: a pair of bars for each kind of work, on its own scale."""

from html import escape

from bench.results import Results
from bench.tables import amount, rival_name
from bench.targets import Target, against_peers

_WIDTH, _MARGIN, _TOP, _ROW, _BARS_AT, _LONGEST_BAR = 820, 24, 84, 54, 270, 300
# It brings its own background, as a page's theme need not be the system's.
_STYLE = """
svg { font: 14px system-ui, sans-serif; --page: #fff; --ink: #1f2328; --faint: #59636e;
  --rule: #d8dee4; --ours: #0969da; --theirs: #9aa4af }
@media (prefers-color-scheme: dark) {
  svg { --page: #0d1117; --ink: #f0f6fc; --faint: #9ea7b3; --rule: #30363d; --ours: #4493f8;
    --theirs: #656c76 } }
text { fill: var(--ink) } line { stroke: var(--rule) } .page { fill: var(--page) }
.ours { fill: var(--ours) } .theirs { fill: var(--theirs) }
.faint { fill: var(--faint); font-size: 12.5px } .title { font-size: 17px; font-weight: 600 }
"""


def draw(results: Results) -> str:
    rows = [row for row in against_peers(results) if row.ours > 0 and (row.other or 0) > 0]
    if not rows:
        raise SystemExit("The chart needs figures for both Loremesh and a peer.")
    height = _TOP + _ROW * len(rows) + 36
    title = "Loremesh at its defaults, and the best peer at each kind of work"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
        f'width="{_WIDTH}" role="img"><title>{title}</title><style>{_STYLE}</style>',
        f'<rect class="page" width="{_WIDTH}" height="{height}" rx="8"/>',
        _text(_MARGIN, 36, title, "title"),
        _text(_MARGIN, 62, "Shorter is better.", "faint"),
        _bar(_BARS_AT, 50, 15, "ours") + _text(_BARS_AT + 22, 62, "Loremesh"),
        _bar(_BARS_AT + 110, 50, 15, "theirs") + _text(_BARS_AT + 132, 62, "Best peer"),
        *(_row(row, _TOP + _ROW * number) for number, row in enumerate(rows)),
        _text(_MARGIN, height - 16, results.machine, "faint"),
    ]
    return "\n".join(parts) + "\n</svg>\n"


def _row(target: Target, top: int) -> str:
    ours, theirs = target.ours, target.other or 0
    longest, is_memory = max(ours, theirs), "MiB" in target.label
    verdict = (("faster", "slower"), ("less", "more"))[is_memory][ours > theirs]
    parts = [
        f'<line x1="{_MARGIN}" x2="{_WIDTH - _MARGIN}" y1="{top}" y2="{top}"/>',
        _text(_MARGIN, top + 23, target.work),
        _text(_MARGIN, top + 41, f"{longest / min(ours, theirs):.1f}× {verdict}", "faint"),
    ]
    for y, value, style, remark in (
        (top + 10, ours, "ours", ""),
        (top + 29, theirs, "theirs", f" ({rival_name(target.other_name)})"),
    ):
        length = max(_LONGEST_BAR * value / longest, 2)
        caption = amount(value, target.label) + remark
        parts.append(_bar(_BARS_AT, y, length, style))
        parts.append(_text(_BARS_AT + length + 8, y + 12, caption, "faint" if remark else ""))
    return "\n".join(parts)


def _bar(x: float, y: float, length: float, style: str) -> str:
    return f'<rect class="{style}" x="{x}" y="{y}" width="{length:.1f}" height="15" rx="2"/>'


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text class="{style}" x="{x:.0f}" y="{y}">{escape(words)}</text>'
