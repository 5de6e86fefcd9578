"""The results as Markdown."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from bench import targets
from bench.results import Results
from bench.targets import Target


def render(results: Results, titles: Mapping[str, str]) -> str:
    parts = [f"{results.notes:,} notes. {results.machine}."]
    for title, other, rows in (
        ("Against Syncthing at its best", "Syncthing", targets.against_syncthing(results)),
        ("Growth", "Compared with", targets.against_itself(results)),
        ("Limits", None, targets.absolute(results)),
    ):
        if measured := [_target_row(row) for row in rows if not math.isnan(row.ours)]:
            header = ["Work", "Loremesh", *([other, "Ratio"] if other else []), "Target", "Holds"]
            parts += [f"### {title}", _table(header, measured)]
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
    return tool.removeprefix("syncthing-").replace("-", " ")


def _target_row(target: Target) -> list[str]:
    holds = "not judged" if math.isnan(target.most) else "**no**"
    holds = "yes" if target.ours <= target.most else holds
    compared = []
    if target.other is not None and not target.other > 0:
        compared = ["not measured", ""]
    elif target.other is not None:
        other = f"{amount(target.other, target.label)} ({rival_name(target.other_name)})"
        compared = [other, f"{target.ours / target.other:.2f}"]
    return [target.work, amount(target.ours, target.label), *compared, target.wish, holds]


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
