"""Facts on what the agent has learnt: MEMORY.md, lessons, predictions and errors."""

from collections.abc import Container
from datetime import date
from itertools import pairwise

from node.memory.facts.survey import Survey, quote, span
from node.memory.layout import ERRORS, LESSONS, MEMORY, PREDICTIONS
from protocol.formats.claims import contradictions, duplicates, essence
from protocol.formats.dates import certain, find_dates
from protocol.formats.errors import pending_errors
from protocol.formats.lessons import TAGS, read_lessons
from protocol.formats.memory import HEADINGS, Entry, MemoryFile, read_memory
from protocol.formats.predictions import CONFIDENCES, read_predictions

_DATED_SECTIONS = {"active context": "memory.active_days", "recent": "memory.recent_days"}


def survey_memory(survey: Survey, logged: Container[date]) -> None:
    if (lines := survey.lines(MEMORY, "memory")) is None:
        return
    memory = read_memory(lines, survey.today)
    _sections(survey, memory)
    for entry in memory.entries:
        if entry.section in _DATED_SECTIONS:
            _dates(survey, entry, logged)
    for entry, first in duplicates(memory.entries):
        survey.count("memory.duplicates", MEMORY, entry.start, f"repeats line {first.start + 1}")
    for loser, winner, why in contradictions(memory.entries):
        cause = (
            f"{quote(loser.text)} contradicts line {winner.start + 1}; "
            f"{quote(winner.text)} wins because {why}"
        )
        survey.count("memory.contradictions", MEMORY, loser.start, cause)


def _sections(survey: Survey, memory: MemoryFile) -> None:
    starts = {section.name: section.start for section in reversed(memory.sections)}
    if missing := [f"'## {heading}'" for name, heading in HEADINGS.items() if name not in starts]:
        cause = "lacks " + ", ".join(missing)
        if memory.open_fence is not None:
            cause += "; the code fence on this line is never closed, and hides what follows"
        survey.measure("memory.missing_sections", len(missing), MEMORY, memory.open_fence, cause)
    for earlier, later in pairwise(name for name in HEADINGS if name in starts):
        if starts[later] < starts[earlier]:
            cause = f"{later.title()} comes before {earlier.title()}"
            survey.flag("memory.misordered", MEMORY, starts[later], cause)
            break


def _dates(survey: Survey, entry: Entry, logged: Container[date]) -> None:
    survey.note_ambiguous(entry.mentions, MEMORY, entry.start)
    if day := entry.day:
        days = survey.days_since(day)
        cause = f"its latest date, {day}, is {days} days old"
        survey.measure(_DATED_SECTIONS[entry.section], days, MEMORY, entry.start, cause)
    elif entry.listed and not entry.mentions:
        survey.count("memory.undated", MEMORY, entry.start, f"{quote(entry.text)} has no date")
    if entry.section == "active context":
        for day in sorted({day for day in certain(entry.mentions) if day not in logged}):
            cause = f"there is no daily file for {day}"
            survey.measure(
                "memory.unlogged_days", survey.days_since(day), MEMORY, entry.start, cause
            )


def survey_lessons(survey: Survey) -> None:
    seen: dict[tuple[str, str], int] = {}
    for lesson in read_lessons(survey.lines(LESSONS, "lessons") or []):
        if lesson.tag not in TAGS:
            cause = f"{quote(lesson.tag)} is not a valid tag" if lesson.tag else "has no tag"
            survey.count("lessons.bad_tags", LESSONS, lesson.start, cause)
        mentions = find_dates(lesson.text, survey.today)
        survey.note_ambiguous(mentions, LESSONS, lesson.start)
        if not mentions:
            survey.count("lessons.undated", LESSONS, lesson.start, "has no date")
        first = seen.setdefault((lesson.tag, essence(lesson.text)), lesson.start)
        if first != lesson.start:
            survey.count("lessons.duplicates", LESSONS, lesson.start, f"repeats line {first + 1}")


def survey_predictions(survey: Survey) -> None:
    file = read_predictions(survey.lines(PREDICTIONS, "predictions") or [], survey.today)
    if len(file.predictions) > 3 and not file.calibrated:
        cause = f"has {len(file.predictions)} predictions and no calibration summary"
        survey.flag("predictions.uncalibrated", PREDICTIONS, None, cause)
    for prediction in file.predictions:
        record = prediction.record
        survey.note_ambiguous(prediction.mentions, PREDICTIONS, record.start)
        lacks = [label.title() for label in ("decision", "prediction") if not record.get(label)]
        if lacks := lacks + ([] if prediction.mentions else ["date in its heading"]):
            cause = "has no " + " and no ".join(lacks)
            survey.count("predictions.malformed", PREDICTIONS, record.start, cause)
        if prediction.confidence not in CONFIDENCES:
            given = record.values.get("confidence")
            cause = f"Confidence is {quote(given.text) if given else 'missing'}"
            survey.count("predictions.bad_confidences", PREDICTIONS, (given or record).start, cause)
        if prediction.is_open and prediction.day:
            days = survey.days_since(prediction.day)
            cause = f"has been open for {days} days"
            survey.measure("predictions.open_days", days, PREDICTIONS, record.start, cause)


def survey_errors(survey: Survey) -> None:
    for start, logged in pending_errors(survey.lines(ERRORS, "errors") or [], survey.clock):
        if logged is None:
            survey.count("errors.undated", ERRORS, start, "has no date that can be read")
        else:
            age = survey.now - logged
            survey.measure("errors.pending_age", age, ERRORS, start, f"pending for {span(age)}")
