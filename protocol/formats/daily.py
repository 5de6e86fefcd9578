"""Daily files, memory/YYYY-MM-DD.md (§2.3)."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from protocol.formats.text import Line, scan

_NAME = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(-notes)?\.md")


def daily_path(day: date) -> str:
    return f"memory/{day}.md"


def daily_header(day: date) -> str:
    return f"# {day} — Daily Log"


def day_of(name: str, *, notes: bool = False) -> date | None:
    """The day of a plain daily file or, if asked, of a `-notes` file too."""
    if (match := _NAME.fullmatch(name)) and (notes or not match[2]):
        with suppress(ValueError):
            return date.fromisoformat(match[1])
    return None


def first_heading(lines: Sequence[str]) -> Line | None:
    return next((line for line in scan(lines) if line.level), None)
