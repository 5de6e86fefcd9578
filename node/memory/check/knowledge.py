"""Facts on what the agent has learnt: MEMORY.md, lessons, predictions and errors."""

from collections.abc import Container
from datetime import date
from itertools import pairwise

from node.memory.check.survey import Survey
from node.memory.check.tally import Tally, quote, span
from node.memory.workspace.layout import ERRORS, LESSONS, MEMORY, PREDICTIONS
from protocol.formats.claims import duplicates, essence
from protocol.formats.contradictions import Contradiction, contradictions
from protocol.formats.dates import certain, find_dates
from protocol.formats.errors import pending_errors
from protocol.formats.lessons import TAGS, read_lessons
from protocol.formats.memory import HEADINGS, MemoryEntry, MemoryFile, read_memory
from protocol.formats.predictions import CONFIDENCES, read_predictions
from protocol.formats.text import split_lines

_NEEDED = ("decision", "prediction", "confidence")
_DATED_SECTIONS = {"active context": "memory.active_days", "recent": "memory.recent_days"}


def survey_memory(survey: Survey, logged: Container[date]) -> None:
    for day, start in survey.examine(MEMORY, "memory", _examine_memory) or ():
        if day not in logged:
            cause = f"there is no daily file for {day}"
            survey.measure("memory.unlogged_days", survey.days_since(day), MEMORY, start, cause)


def _examine_memory(tally: Tally, data: bytes) -> list[tuple[date, int]]:
    """Tally MEMORY.md, and return the dates in Active Context with where each entry starts."""
    memory = read_memory(split_lines(data), tally.today)
    _sections(tally, memory)
    for entry in memory.entries:
        if entry.section in _DATED_SECTIONS:
            _dates(tally, entry)
    for entry, first, sure in duplicates(memory.entries):
        fact, verb = ("duplicates", "repeats") if sure else ("possible_duplicates", "may repeat")
        tally.count(f"memory.{fact}", MEMORY, entry.start, f"{verb} line {first.start + 1}")
    for found in contradictions(memory.entries):
        fact = "contradictions" if found.certain else "possible_contradictions"
        tally.count(f"memory.{fact}", MEMORY, found.loser.start, describe_contradiction(found))
    active = (entry for entry in memory.entries if entry.section == "active context")
    return [(day, e.start) for e in active for day in sorted(set(certain(e.mentions)))]


def describe_contradiction(found: Contradiction) -> str:
    loser, winner = quote(found.loser.text), quote(found.winner.text)
    line = found.winner.start + 1
    if found.certain:
        return f"{loser} contradicts line {line}; {winner} wins because {found.why}"
    return f"{loser} may contradict line {line}; if so, {winner} wins because {found.why}"


def _sections(tally: Tally, memory: MemoryFile) -> None:
    starts = {section.name: section.start for section in reversed(memory.sections)}
    if missing := [f"'## {heading}'" for name, heading in HEADINGS.items() if name not in starts]:
        cause = "lacks " + ", ".join(missing)
        if memory.open_fence is not None:
            cause += "; the code fence on this line is never closed, and hides what follows"
        tally.measure("memory.missing_sections", len(missing), MEMORY, memory.open_fence, cause)
    for earlier, later in pairwise(name for name in HEADINGS if name in starts):
        if starts[later] < starts[earlier]:
            cause = f"{later.title()} comes before {earlier.title()}"
            tally.flag("memory.misordered", MEMORY, starts[later], cause)
            break


def _dates(tally: Tally, entry: MemoryEntry) -> None:
    tally.note_ambiguous(entry.mentions, MEMORY, entry.start)
    if day := entry.day:
        days = tally.days_since(day)
        cause = f"its latest date, {day}, is {days} days old"
        tally.measure(_DATED_SECTIONS[entry.section], days, MEMORY, entry.start, cause)
    elif entry.listed and not entry.mentions:
        tally.count("memory.undated", MEMORY, entry.start, f"{quote(entry.text)} has no date")


def survey_lessons(survey: Survey) -> None:
    survey.examine(LESSONS, "lessons", _examine_lessons)


def _examine_lessons(tally: Tally, data: bytes) -> None:
    seen: dict[tuple[str, str], int] = {}
    for lesson in read_lessons(split_lines(data)):
        if lesson.tag not in TAGS:
            cause = f"{quote(lesson.tag)} is not a valid tag" if lesson.tag else "has no tag"
            tally.count("lessons.bad_tags", LESSONS, lesson.start, cause)
        mentions = find_dates(lesson.text, tally.today)
        tally.note_ambiguous(mentions, LESSONS, lesson.start)
        if not mentions:
            tally.count("lessons.undated", LESSONS, lesson.start, "has no date")
        first = seen.setdefault((lesson.tag, essence(lesson.text)), lesson.start)
        if first != lesson.start:
            tally.count("lessons.duplicates", LESSONS, lesson.start, f"repeats line {first + 1}")


def survey_predictions(survey: Survey) -> None:
    survey.examine(PREDICTIONS, "predictions", _examine_predictions)


def _examine_predictions(tally: Tally, data: bytes) -> None:
    file = read_predictions(split_lines(data), tally.today)
    if len(file.predictions) > 3 and not file.calibrated:
        cause = f"has {len(file.predictions)} predictions and no calibration summary"
        tally.flag("predictions.uncalibrated", PREDICTIONS, None, cause)
    for prediction in file.predictions:
        record = prediction.record
        tally.note_ambiguous(prediction.mentions, PREDICTIONS, record.start)
        lacks = [label.title() for label in _NEEDED if not record.get(label)]
        if lacks := lacks + ([] if prediction.mentions else ["date in its heading"]):
            cause = "has no " + " and no ".join(lacks)
            tally.count("predictions.malformed", PREDICTIONS, record.start, cause)
        given = record.values.get("confidence")
        if given and given.text and prediction.confidence not in CONFIDENCES:
            cause = f"Confidence is {quote(given.text)}"
            tally.count("predictions.bad_confidences", PREDICTIONS, given.start, cause)
        if prediction.is_open and prediction.day:
            days = tally.days_since(prediction.day)
            cause = f"has been open for {days} days"
            tally.measure("predictions.open_days", days, PREDICTIONS, record.start, cause)


def survey_errors(survey: Survey) -> None:
    for start, logged in survey.examine(ERRORS, "errors", _examine_errors) or ():
        if logged is None:
            survey.count("errors.undated", ERRORS, start, "has no date that can be read")
        else:
            age = survey.now - logged
            survey.measure("errors.pending_age", age, ERRORS, start, f"pending for {span(age)}")


def _examine_errors(tally: Tally, data: bytes) -> list[tuple[int, float | None]]:
    return pending_errors(split_lines(data), tally.clock)
