"""The results as Markdown."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from bench import targets
from bench.results import Results
from bench.targets import Target


def render(results: Results, titles: Mapping[str, str]) -> str:
    parts = [f"{results.notes:,} notes. {results.machine}."]
    against_peers = ["Work", "Loremesh", "Best peer", "Peer ÷ Loremesh", "Goal", "Met"]
    growth = ["Work", "Loremesh", "Compared with", "Ratio", "Goal", "Met"]
    for title, header, rows in (
        ("Against the best peer", against_peers, _rows(targets.against_peers(results), _lead)),
        ("Growth", growth, _rows(targets.against_itself(results), _growth)),
        ("Limits", ["Work", "Loremesh", "Goal", "Met"], _rows(targets.absolute(results))),
    ):
        if rows:
            parts += [f"### {title}", _table(header, rows)]
    for scenario, title in titles.items():
        if by_tool := results.figures.get(scenario):
            parts += [f"### {title} (`{scenario}`)", _figures(by_tool)]
    return "\n\n".join(parts)


def amount(value: float, label: str = "") -> str:
    """With the unit that ends the label."""
    if math.isnan(value):
        return "none"
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{number} {label.rpartition('(')[2].rstrip(')')}".strip()


def rival_name(tool: str) -> str:
    return tool.replace("-", " ").capitalize()


def _lead(ours: float, other: float) -> str:
    return f"{amount(float(f'{other / ours:.2g}'))}x"


def _growth(ours: float, other: float) -> str:
    return f"{ours / other:.2f}"


def _rows(
    wanted: Iterable[Target], ratio: Callable[[float, float], str] = _growth
) -> list[list[str]]:
    """A row for each target that was measured."""
    return [_row(target, ratio) for target in wanted if not math.isnan(target.ours)]


def _row(target: Target, ratio: Callable[[float, float], str]) -> list[str]:
    met = "Not judged" if math.isnan(target.most) else "**No**"
    met = "Yes" if target.ours <= target.most else met
    compared = []
    if target.other is not None and not target.other > 0:
        compared = ["Not measured", ""]
    elif target.other is not None:
        other = f"{amount(target.other, target.label)}, {rival_name(target.other_name)}"
        compared = [other, ratio(target.ours, target.other)]
    return [target.work, amount(target.ours, target.label), *compared, target.wish, met]


def _figures(by_tool: Mapping[str, Mapping[str, float]]) -> str:
    """A column for each tool or, for commands, for each size of vault."""
    rows: dict[str, dict[str, float]] = {}
    for tool, figures in by_tool.items():
        for label, value in figures.items():
            sized = re.fullmatch(r"(.*), (\w+ vault)( \(ms\))", label)
            row, column = (sized[1] + sized[3], sized[2]) if sized else (label, tool)
            rows.setdefault(row, {})[column] = value
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    cells = [
        [label, *(amount(row[column]) if column in row else "" for column in columns)]
        for label, row in rows.items()
    ]
    return _table(["", *columns], cells)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
