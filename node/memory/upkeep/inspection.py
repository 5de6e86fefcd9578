"""A look at a workspace by the home that keeps it, which can also tell what has been lost."""

from pathlib import Path

from node.home import Home
from node.memory.check.lost import survey_losses
from node.memory.check.observe import survey_workspace
from node.memory.check.survey import Survey
from node.memory.workspace.layout import is_gone
from node.memory.write.losses import Losses


def inspect(home: Home, workspace: Path, now: float | None = None) -> Survey:
    survey = survey_workspace(workspace, now)
    if not is_gone(workspace):
        found = Losses(home, workspace).find()
        survey_losses(survey, {name: loss.cause for name, loss in found.items()})
    return survey
