"""The figures of one run, or of several partial runs."""

import json
import math
import os
import platform
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

OURS = "loremesh"


@dataclass
class Results:
    notes: int
    machine: str
    figures: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    """By scenario, then tool, then label. A figure whose measuring failed is NaN."""

    def ours(self, scenario: str, label: str) -> float:
        return self.figures.get(scenario, {}).get(OURS, {}).get(label, math.nan)

    def rival(self, scenario: str, label: str) -> tuple[float, str]:
        """The best peer's figure, whichever tool, version and settings gave it."""
        rivals = [
            (figures[label], tool)
            for tool, figures in self.figures.get(scenario, {}).items()
            if tool != OURS and label in figures
        ]
        return min(rivals, default=(math.nan, ""))

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=1) + "\n")


def open_results(file: Path | None, notes: int | None, standard: int) -> Results:
    if not file or not file.exists():
        return Results(notes or standard, _machine())
    results = Results(**json.loads(file.read_text()))
    if notes not in (None, results.notes):
        raise SystemExit(f"{file} has figures for {results.notes} notes. Choose another file.")
    return results


def _machine() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{os.cpu_count()} cores of {model[0] if model else platform.machine()}, {memory:.0f} GiB, "
        f"Linux {platform.release().partition('-')[0]}, Python {platform.python_version()}"
    )
