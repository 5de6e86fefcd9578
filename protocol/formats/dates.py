"""Dates and times as people and agents write them. Nothing ambiguous is guessed."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from msgspec import Struct

_ENGLISH = "january february march april may june july august september october november december"
_RUSSIAN = "января февраля марта апреля мая июня июля августа сентября октября ноября декабря"
_MONTHS = {"sept": 9} | {
    name[:length]: number
    for names in (_ENGLISH, _RUSSIAN)
    for number, name in enumerate(names.split(), 1)
    for length in (3, None)
}
_MONTH = "|".join(sorted(_MONTHS, key=len, reverse=True))
_DATE = re.compile(
    rf"""(?<![0-9a-z])(?:
      (?P<y1>\d{{4}})(?P<s1>[-/.‑–])(?P<m1>\d\d?)(?P=s1)(?P<d1>\d\d?)
    | ^[^0-9a-z]{{0,9}}(?P<y6>20\d\d)(?P<m6>[01]\d)(?P<d6>[0-3]\d)(?![-/\w]|\.\w)
    | (?P<y2>\d{{4}})\ ?年\ ?(?P<m2>\d\d?)\ ?月\ ?(?P<d2>\d\d?)\ ?日?
    | (?P<a>\d\d?)(?P<s2>[-/.])(?P<b>\d\d?)(?P=s2)(?P<y3>\d{{4}})
    | (?P<d4>\d\d?)(?:st|nd|rd|th)?(?:\ of)?[ -](?P<m4>{_MONTH})\b(?:\.?,?[ -](?P<y4>[12]\d{{3}}))?
    | (?P<m5>{_MONTH})\.?\ (?P<d5>\d\d?)(?:st|nd|rd|th)?\b(?:,?\ (?P<y5>[12]\d{{3}}))?
    )(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_WEEKDAY = r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = re.compile(
    r"(?:[T_, ]+(?:at |[-—–] )?(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?"
    r"(?:([ap])\.?m\b\.?)?)? *(.*)",
    re.IGNORECASE,
)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+−])(\d\d?):?(\d\d)?(?: \(?[\w/ ]+\)?)?", re.IGNORECASE)
# Where an abbreviation has several meanings, this is the one most used. Hours east of UTC.
_ZONE_HOURS = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "SAST": 2,
    "WAT": 1,
    "EAT": 3,
    "GST": 4,
    "PKT": 5,
    "IST": 5.5,
    "ICT": 7,
    "WIB": 7,
    "SGT": 8,
    "HKT": 8,
    "PHT": 8,
    "AWST": 8,
    "JST": 9,
    "KST": 9,
    "ACST": 9.5,
    "ACDT": 10.5,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "BRT": -3,
    "ART": -3,
    "NST": -3.5,
    "NDT": -2.5,
    "AST": -4,
    "ADT": -3,
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "AKST": -9,
    "AKDT": -8,
    "HST": -10,
}
_REGIONS = {"ET": "New_York", "CT": "Chicago", "MT": "Denver", "PT": "Los_Angeles"}


class Mention(Struct, frozen=True):
    text: str
    readings: tuple[date, ...]  # two if ambiguous

    @property
    def problem(self) -> str:
        return f"{self.text} is ambiguous: it may be " + " or ".join(map(str, self.readings))


def find_dates(text: str, near: date) -> list[Mention]:
    """Every date in the text. One without a year is taken in the year that puts it nearest."""
    found = (Mention(match[0], _readings(match, near)) for match in _DATE.finditer(text))
    return [mention for mention in found if mention.readings]


def certain(mentions: list[Mention]) -> list[date]:
    return [mention.readings[0] for mention in mentions if len(mention.readings) == 1]


def without_dates(text: str) -> str:
    return _DATE.sub(" ", text)


def _readings(match: re.Match[str], near: date) -> tuple[date, ...]:
    year = next(filter(None, match.group("y1", "y2", "y3", "y4", "y5", "y6")), None)
    if match["a"]:
        first, second = int(match["a"]), int(match["b"])
        pairs = {(second, first)} if match["s2"] == "." else {(second, first), (first, second)}
    else:
        name = match["m4"] or match["m5"]
        if name in ("may", "march", "mar") and not year:  # more likely the verb
            return ()
        number = match["m1"] or match["m2"] or match["m6"]
        month = _MONTHS.get(name.casefold(), 0) if name else int(number)
        pairs = {(month, int(next(filter(None, match.group("d1", "d2", "d4", "d5", "d6")))))}
    days = []
    for candidate in [int(year)] if year else range(near.year - 1, near.year + 2):
        for month, day in sorted(pairs):
            with suppress(ValueError):
                days.append(date(candidate, month, day))
    return tuple(days if year else sorted(days, key=lambda day: abs(day - near))[:1])


def read_time(text: str, now: datetime) -> float:
    """Epoch seconds, in the node's zone if the text gives none. A ValueError names the cause."""
    text = text.strip(" \t\"'`*")
    if not text:
        raise ValueError("no time is given")
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text).timestamp()
    invalid = ValueError(f"{text[:60]!r} is not a valid time")
    match = _DATE.search(text[:100])
    if not match or not re.fullmatch(_WEEKDAY, text[: match.start()]):
        raise invalid
    mention = Mention(match[0], _readings(match, now.date()))
    if len(mention.readings) > 1:
        raise ValueError(mention.problem)
    clock = _CLOCK.fullmatch(text[match.end() : 100])
    if not clock or not mention.readings:
        raise invalid
    day = mention.readings[0]
    hour, minute, second = (int(number or 0) for number in clock.groups()[:3])
    if clock[4] and hour <= 12:
        hour = hour % 12 + 12 * (clock[4].lower() == "p")
    try:
        zone = _zone(clock[5].strip("()[] "), now)
        # JavaScript's 24-hour clock writes 24:07 for seven minutes into that same day.
        hour = 0 if hour == 24 else hour
        return datetime(day.year, day.month, day.day, hour, minute, second, 0, zone).timestamp()
    except (ValueError, OverflowError, LookupError, OSError):
        raise invalid from None


def _zone(name: str, now: datetime) -> tzinfo | None:
    short = name.upper()
    if not name:
        return None
    if short == now.tzname():
        return now.tzinfo
    if short in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[short]))
    if offset := _OFFSET.fullmatch(name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(size if offset[1] == "+" else -size)
    if short in _REGIONS:
        return ZoneInfo(f"America/{_REGIONS[short]}")
    return ZoneInfo(name.title() if name.islower() or name.isupper() else name)
