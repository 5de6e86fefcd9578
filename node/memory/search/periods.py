"""The days that a question asks about, and the day that a note is about."""

import calendar
import re
from datetime import date, timedelta
from typing import NamedTuple

from protocol.formats.dates import certain, find_dates, without_dates

YEARS_BACK = 10  # in which a day or a month is looked for, if the question names no year
WRITTEN_UP_WITHIN = 7  # days after an event in which a note may still tell of it
_MONTHS = "january february march april may june july august september october november december"
_MONTH = "|".join(_MONTHS.split())
# Without a year, a month needs a word before it that rules out a verb or a person's name.
_NAMED_MONTH = re.compile(
    rf"\b({_MONTH}),? (?:of )?([12]\d{{3}})\b|\b(?:in|of|during|last|this|early|late|mid)[ -]"
    rf"({_MONTH})\b(?!,? (?:of )?\d)"
)
_DAYS_AGO = {
    "today": (0, 0),
    "yesterday": (1, 1),
    "last night": (1, 1),
    "this week": (6, 0),
    "last week": (13, 1),
    "сегодня": (0, 0),
    "вчера": (1, 1),
}
_DATING_LINE = re.compile(r"(?im)^(?:# |date:|created:).*")


class Period(NamedTuple):
    """Days as ordinals, with both ends included."""

    first: int
    last: int

    @property
    def widened(self) -> "Period":
        """The days whose notes may tell of this period."""
        return Period(self.first - 1, self.last + WRITTEN_UP_WITHIN)

    def holds(self, day: int) -> bool:
        return self.first <= day <= self.last


def periods_in(query: str, today: date) -> tuple[list[Period], str]:
    """The periods that the query names, and the words that name them."""
    query = " ".join(query.split())
    years = range(today.year - YEARS_BACK, today.year + 1)
    spans: set[tuple[date, date]] = set()
    naming = []
    for mention in find_dates(query, today):
        naming.append(mention.text)
        days = list(mention.readings)
        if not re.search(r"\d{4}", mention.text):
            again = (find_dates(f"{mention.text} {year}", today) for year in years)
            days += [day for found in again for day in certain(found)]
        spans.update((day, day) for day in days)
    for with_year, named_year, alone in _NAMED_MONTH.findall(without_dates(query).lower()):
        naming += [with_year, named_year, alone]
        month = _MONTHS.split().index(with_year or alone) + 1
        for year in [int(named_year)] if named_year else years:
            _, length = calendar.monthrange(year, month)
            spans.add((date(year, month, 1), date(year, month, length)))
    for words, (first, last) in _DAYS_AGO.items():
        if re.search(rf"\b{words}\b", query.lower()):
            naming.append(words)
            spans.add((today - timedelta(first), today - timedelta(last)))
    periods = [Period(first.toordinal(), last.toordinal()) for first, last in sorted(spans)]
    return periods, " ".join(naming)


def day_of(path: str, text: str, modified: date) -> int | None:
    """The date in a note's name, or else in its title or frontmatter, as an ordinal."""
    for place in (path.rpartition("/")[2], path, *_DATING_LINE.findall(text[:500])):
        if days := certain(find_dates(place, modified)):
            return days[0].toordinal()
    return None
