"""Facts on size: files near the point where an agent cuts them, and files that shrank."""

from contextlib import suppress
from pathlib import Path

import msgspec

from node.memory.check.survey import Survey
from node.memory.workspace import layout
from node.memory.workspace.scratch import read_scratch, write_scratch
from protocol.formats.daily import day_of
from protocol.rules.rule import DAY

SMALLEST_LOSS = 500  # characters
_ALSO_LOADED = (layout.IDENTITY, layout.USER, layout.TOOLS, layout.BOOTSTRAP)
_LOADED_AT_START = (layout.AGENTS, layout.SOUL, layout.MEMORY, layout.HEARTBEAT, *_ALSO_LOADED)
_ONLY_GROW = (layout.SOUL, layout.PRINCIPLES, layout.AGENTS, layout.MEMORY, layout.LESSONS)


class Size(msgspec.Struct, frozen=True):
    characters: int
    shrank_at: float | None = None  # if so, `characters` is the size before


def survey_sizes(survey: Survey) -> None:
    aside = Survey(survey.workspace, survey.now, survey.replaced)  # the spec has no rules on these
    for name in _ALSO_LOADED:
        aside.data(name)
    survey.watched += aside.watched
    known = survey.characters | aside.characters
    loaded = {name: known[name] for name in _LOADED_AT_START if name in known}
    for name, size in loaded.items():
        survey.measure("files.longest_prompt_file", size, name, None, f"has {size:,} characters")
    total = sum(loaded.values())
    cause = f"{', '.join(loaded)} have {total:,} characters together"
    survey.measure("files.prompt_characters", total, ".", None, cause)
    for name, before in _sizes(survey).items():
        if before.shrank_at is not None:
            cause = f"shrank from {before.characters:,} to {known[name]:,} characters"
            survey.count("files.shrunk", name, None, cause)


def remember_sizes(survey: Survey) -> None:
    write_scratch(survey.workspace, layout.SIZES, msgspec.json.encode(_sizes(survey)))


def _sizes(survey: Survey) -> dict[str, Size]:
    before = _remembered(survey.workspace)
    sizes = {}
    for name, now in survey.characters.items():
        day = day_of(name.removeprefix("memory/"))
        if name in _ONLY_GROW or (day and survey.days_since(day) <= 7):
            old = before.get(name, Size(0))
            since = old.shrank_at or survey.now
            lost = old.characters - now
            shrank = lost > now and lost >= SMALLEST_LOSS and survey.now - since < DAY
            sizes[name] = Size(old.characters, since) if shrank else Size(now)
    return sizes


def _remembered(workspace: Path) -> dict[str, Size]:
    with suppress(msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(read_scratch(workspace, layout.SIZES), type=dict[str, Size])
    return {}
