"""WHEN, as people type it: a commit, "2h", "yesterday 14:00", "monday" or a date."""

import re
from datetime import date, datetime, timedelta

from protocol.errors import LoremeshError
from protocol.formats.dates import read_time

_DAY = 86400
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "hr": 3600, "day": _DAY, "week": 7 * _DAY}
_UNITS |= {"month": 30 * _DAY, "year": 365 * _DAY}
_AMOUNT = r"(\d{1,5}(?:\.\d+)?|an?\b) ?([a-z]+) ?"
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def read_moment(typed: str, now: datetime | None = None) -> str | float:
    """Read the start of a commit's id, or seconds since 1970. A day alone means its start."""
    now, text = now or datetime.now().astimezone(), " ".join(typed.lower().split())
    if text == "now":
        return now.timestamp()
    if (seconds := _duration(text.removesuffix(" ago"))) is not None:
        return now.timestamp() - seconds
    if re.fullmatch(r"[0-9a-f]{6,40}", text) and not re.fullmatch(r"20\d\d[01]\d[0-3]\d", text):
        return text
    word, _, clock = text.removeprefix("last ").partition(" ")
    day = _day(word, now.date())
    if not day and re.fullmatch(r"\d\d?(:\d\d){0,2} ?([ap]m)?", text) and not text.isdigit():
        day, clock = now.date(), text
    clock = re.sub(r"(?<![:\d])(\d\d?) ?([ap]m)", r"\1:00 \2", clock)
    try:
        moment = read_time(f"{day} {clock}" if day else typed, now)
    except ValueError as error:
        cause = str(error) if "ambiguous" in str(error) else f"{typed!r} is not a commit or a time"
        raise LoremeshError(f'{cause}. Try 2h, "yesterday 14:00" or {now:%Y-%m-%d}.') from None
    is_clock_alone = clock and day and word[0].isdigit()
    if is_clock_alone and moment > now.timestamp():  # at 01:00, "23:00" means last night
        return moment - _DAY
    return moment


def _duration(text: str) -> float | None:
    if not re.fullmatch(f"(?:{_AMOUNT})+", text):
        return None
    total = 0.0
    for amount, unit in re.findall(_AMOUNT, text):
        short = unit.removesuffix("s") or unit
        if not (size := next((s for name, s in _UNITS.items() if name.startswith(short)), None)):
            return None
        total += size * (1 if amount.isalpha() else float(amount))
    # 12d34d could start a commit's id, and nobody gives days twice.
    return None if re.fullmatch(r"[0-9d]{6,}", text) else total


def _day(word: str, today: date) -> date | None:
    """Read a day's name. A weekday is the last one before today."""
    if word == "today":
        return today
    if word == "yesterday":
        return today - timedelta(days=1)
    for number, name in enumerate(_WEEKDAYS):
        if word in (name, name[:3]):
            return today - timedelta(days=(today.weekday() - number) % 7 or 7)
    return None
