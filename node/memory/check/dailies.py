"""Facts on the daily files and their archive."""

import os
import stat
from datetime import date

from node.memory.check.survey import Survey
from node.memory.check.tally import quote
from node.memory.workspace.inventory import private_files
from node.memory.workspace.layout import ARCHIVE, names_in
from protocol.formats.daily import daily_path, day_of, first_heading
from protocol.formats.dates import find_dates
from protocol.formats.text import BOM, split_lines


class LoggedDays:
    """The days that have a daily file. The archive is listed only if a day is not in memory/."""

    def __init__(self, survey: Survey, current: set[date]) -> None:
        self._survey, self._current = survey, current
        self._archived: set[str] | None = None

    def __contains__(self, day: object) -> bool:
        if day in self._current or day == self._survey.today:
            return True
        if self._archived is None:
            files = private_files(self._survey.workspace)
            self._archived = {entry.name[:10] for name, entry in files if name.startswith(ARCHIVE)}
        return str(day) in self._archived


def survey_dailies(survey: Survey) -> LoggedDays:
    survey.status(ARCHIVE, "archive", stat.S_IFDIR)
    if survey.status("memory", None, stat.S_IFDIR) and not os.access(
        survey.workspace / "memory", os.R_OK
    ):
        survey.unreadable("memory", "dailies", "cannot be listed: permission denied")
    _header(survey, survey.today, survey.data(daily_path(survey.today), "today"))
    proposed = {
        name.removeprefix("memory/"): data
        for name, data in survey.replaced.items()
        if name.startswith("memory/")
    }
    names = {*names_in(survey.workspace / "memory"), *proposed}
    days = set()
    for name in sorted(names, reverse=True):
        if (day := day_of(name, notes=True)) and proposed.get(name, b"") is not None:
            days.add(day)
            age = survey.days_since(day)
            survey.measure("dailies.oldest_days", age, f"memory/{name}", None, f"is {age} days old")
            if day != survey.today and not name.endswith("-notes.md"):
                _header(survey, day, survey.data(f"memory/{name}"))
    return LoggedDays(survey, days)


def _header(survey: Survey, day: date, data: bytes | None) -> None:
    if data is None or data.startswith(f"# {day} ".encode()):
        return
    name = daily_path(day)
    if not data.removeprefix(BOM.encode()).strip():
        survey.count("dailies.bad_headers", name, None, "is empty")
    elif not (heading := first_heading(split_lines(data))):
        survey.count("dailies.bad_headers", name, 0, "has no heading")
    else:
        mentions = find_dates(heading.text, day)
        survey.note_ambiguous(mentions, name, heading.start)
        if not any(day in mention.readings for mention in mentions):
            held = "another date" if mentions else "no date"
            cause = f"its first heading, {quote(heading.text)}, has {held}"
            survey.count("dailies.bad_headers", name, heading.start, cause)
