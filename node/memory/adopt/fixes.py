"""The changes that an owner can ask for on their own machine, by `check` or in the dashboard."""

from collections.abc import Container
from pathlib import Path
from typing import Literal

import msgspec

from node.home import Home
from node.memory.adopt.adopt import add_missing
from node.memory.upkeep.headings import heading_fixes
from node.memory.upkeep.inspection import inspect
from node.memory.upkeep.maintain import last_maintenance, maintain
from node.memory.upkeep.repair import Repairer
from node.memory.workspace.adoption import set_unmoved, unmoved
from node.memory.workspace.layout import is_gone
from node.memory.workspace.refusal import RefusedError
from node.memory.write.losses import Losses
from node.memory.write.writer import Writer
from protocol.errors import LoremeshError
from protocol.repairs import Repair, cures_for, failures_after
from protocol.rules import RULES
from protocol.scoring import Verdict, judge

ACTOR = "owner"
Option = Literal["fix", "add-missing", "unsafe-fixes", "accept-losses"]  # of `check`


class Fixed(msgspec.Struct):
    accepted: list[str] = []
    restored: list[str] = []
    added: list[str] = []
    repaired: list[Repair] = []
    edited: list[str] = []
    failed: dict[str, str] = {}  # a repair or a file, and why


def make_fixes(
    home: Home, workspace: Path, node_name: str, options: Container[Option], *, own: bool
) -> Fixed:
    home.path.mkdir(mode=0o700, parents=True, exist_ok=True)  # for the backups
    writer, fixed = Writer(home, workspace), Fixed()
    if "accept-losses" in options:
        fixed.accepted = list(Losses(home, workspace).accept())
    if "add-missing" in options:
        fixed.restored, fixed.added, fixed.failed = add_missing(home, workspace, node_name)
    if "fix" in options:
        _repair(writer, fixed, own=own)
    for name, fix in heading_fixes(workspace) if "unsafe-fixes" in options else ():
        try:
            if writer.edit_lines(name, fix, actor=ACTOR):
                fixed.edited.append(name)
        except (OSError, RefusedError) as error:
            fixed.failed[name] = str(error)
    return fixed


def _repair(writer: Writer, fixed: Fixed, *, own: bool) -> None:
    home, workspace = writer.home, writer.workspace
    if unmoved(home, workspace):  # asking for the repairs here is the owner's consent
        set_unmoved(home, workspace, set())
    repairer = Repairer(writer, ACTOR)
    fixed.repaired = repairer.run(Repair)
    if own and not is_gone(workspace) and last_maintenance(workspace) is None:
        maintain(home, workspace)  # adoption leaves out the first run, as that may edit files
    failed = failures_after(judge(inspect(home, workspace).evidence()), repairer.causes)
    fixed.failed |= {kind.value: cause for kind, cause in failed.items()}


def restore_shrunk(home: Home, workspace: Path, name: str) -> Fixed:
    """Bring back a file's last backup from before it was lost, or lost over half of its size."""
    if loss := Losses(home, workspace).find().get(name):
        Writer(home, workspace).restore(loss.backup)
        return Fixed(restored=[name])
    if name not in (spot.file for spot in inspect(home, workspace).spots.get("files.shrunk", ())):
        raise LoremeshError(f"{name} has not shrunk lately. See: loremesh backups")
    writer, size = Writer(home, workspace), (workspace / name).stat().st_size
    larger = [backup for backup in writer.backups.versions(name) if backup.size > 2 * size]
    if not larger:
        raise LoremeshError(f"No backup of {name} has what it lost. See: loremesh backups {name}")
    writer.restore(larger[-1])
    return Fixed(restored=[name])


def helpful_options(home: Home, workspace: Path, verdict: Verdict) -> list[Option]:
    """The options that would end one of these findings. None that gives up a lost text."""

    def advising(option: Option) -> set[str]:
        return {found.rule for found in verdict.findings if f"--{option}" in RULES[found.rule].fix}

    # An empty workspace may be a bare mount point, and a backup must not replace newer text.
    missing = advising("add-missing") - {"workspace-missing"}
    if "file-lost" in missing:
        losses = Losses(home, workspace).find().values()
        if all(loss.has_new_text for loss in losses):
            missing.remove("file-lost")
    helps: dict[Option, object] = {
        "add-missing": missing,
        "fix": cures_for(verdict),
        "unsafe-fixes": advising("unsafe-fixes"),
    }
    return [option for option, reason in helps.items() if reason]
