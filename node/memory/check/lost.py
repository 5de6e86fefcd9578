"""Facts on memory that is gone: the whole workspace, or files that a backup still has."""

from collections.abc import Mapping

from node.memory.check.survey import Survey
from protocol.rules import RULES

_REQUIRED = [r.fact for r in RULES.values() if r.is_loss and r.fact.endswith(".missing")]
# What an emptied file would be blamed for as well.
_SYMPTOMS = (
    "memory.missing_sections",
    "dailies.bad_headers",
    "files.shrunk",
    "files.unreadable_files",
)


def survey_absence(survey: Survey) -> None:
    state = "is empty" if survey.workspace.is_dir() else "is missing"
    survey.flag("files.no_workspace", str(survey.workspace), None, state)


def survey_losses(survey: Survey, causes: Mapping[str, str]) -> None:
    """Give each lost file one finding, whose cause names the backup."""
    missing = {spot.file: spot for fact in _REQUIRED for spot in survey.spots.get(fact, ())}
    for name, cause in causes.items():
        if name in missing:
            missing[name].cause = cause
        else:
            survey.count("files.lost", name, None, cause)
    for fact in _SYMPTOMS:
        if fact in survey.spots:
            survey.spots[fact] = [spot for spot in survey.spots[fact] if spot.file not in causes]
            survey.values[fact] = sum(spot.value for spot in survey.spots[fact])
