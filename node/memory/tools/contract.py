"""No tool may leave the workspace with a violation that it did not have."""

from collections import Counter
from datetime import datetime
from pathlib import Path

from node.memory.workspace.layout import MEMORY
from node.memory.workspace.refusal import RefusedError
from protocol.formats.notes import notes_path

SHOWN = 5


def check_contracts(workspace: Path, name: str, data: bytes | None, now: datetime) -> None:
    """`data` is None to delete the file, which a task may list as an artifact."""
    free_text = name == notes_path(now.date()) or ("/" not in name and name != MEMORY)
    if free_text and data is not None:
        return  # no rule reads it
    from node.memory.check.observe import violations_if

    after = violations_if(workspace, {name: data}, now.timestamp())
    before = violations_if(workspace, {}, now.timestamp()) if after else []
    # Lines and causes shift as text moves, so violations are counted by rule and file.
    worse = Counter((f.rule, f.file) for f in after) - Counter((f.rule, f.file) for f in before)
    causes = {found.cause for found in before}
    new = sorted((f for f in after if (f.rule, f.file) in worse), key=lambda f: f.cause in causes)
    if new:
        shown = new[: min(worse.total(), SHOWN)]
        reasons = (f"{f.place}: {f.cause} [{f.rule}]\n  {f.fix}" for f in shown)
        opening = f"{name} was not changed, as that would break MEMORY_SPEC:"
        raise RefusedError("format", "\n".join([opening, *reasons]))
