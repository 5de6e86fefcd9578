""".learnings/ERRORS.md (§1)."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from protocol.formats.dates import find_dates, read_time
from protocol.formats.records import read_records
from protocol.formats.text import words


def pending_errors(lines: Sequence[str], now: datetime) -> list[tuple[int, float | None]]:
    """Where each pending entry starts, and when it was logged, if that can be told."""
    pending = []
    for record in read_records(lines, ("logged", "status")):
        status = record.get("status").partition("\n")[0]
        if words(status).startswith("pending") and "YYYY" not in record.heading:
            times = [
                record.get("logged").partition("\n")[0],
                *re.findall(r"(?i)ERR-(\d{8})", record.heading),
                *(mention.text for mention in find_dates(record.heading, now.date())),
            ]
            pending.append((record.start, _first_valid(times, now)))
    return pending


def _first_valid(times: list[str], now: datetime) -> float | None:
    for text in times:
        with suppress(ValueError):
            return read_time(text, now)
    return None
