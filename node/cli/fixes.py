"""What `check` changes in a workspace when it is asked to."""

import argparse
import difflib
import os
from pathlib import Path

from node.cli.output import say, warn
from node.home import Home
from node.memory.adopt.adopt import add_missing
from node.memory.upkeep.headings import Fix, heading_fixes
from node.memory.upkeep.maintain import last_maintenance, maintain
from node.memory.upkeep.repair import Repairer
from node.memory.workspace.adoption import set_unmoved, unmoved
from node.memory.workspace.layout import is_gone
from node.memory.workspace.reading import read_or_empty
from node.memory.workspace.refusal import RefusedError
from node.memory.write.losses import Losses
from node.memory.write.writer import Writer
from protocol.formats.text import legible_lines
from protocol.repairs import Repair

ACTOR = "owner"


def fix_workspace(
    home: Home, workspace: Path, node_name: str, args: argparse.Namespace, *, own: bool
) -> dict[str, object]:
    """Make the fixes that the options ask for, and return what was done as fields for --json."""
    tell = warn if args.json else say
    if args.diff:
        diff = "".join(_diff(workspace, name, fix) for name, fix in heading_fixes(workspace))
        if not args.json:
            say(diff.removesuffix("\n") or "No heading is missing.")
        return {"diff": diff}
    home.path.mkdir(mode=0o700, parents=True, exist_ok=True)  # for the backups
    writer = Writer(home, workspace)
    accepted = list(Losses(home, workspace).accept()) if args.accept_losses else []
    restored, added = add_missing(home, workspace, node_name) if args.add_missing else ([], [])
    if args.fix and unmoved(home, workspace):  # asking for the repairs here is the owner's consent
        set_unmoved(home, workspace, set())
    repaired = Repairer(writer, ACTOR).run(Repair) if args.fix else []
    if args.fix and own and not is_gone(workspace) and last_maintenance(workspace) is None:
        maintain(home, workspace)  # adoption leaves out the first run, as that may edit files
    edited = []
    for name, fix in heading_fixes(workspace) if args.unsafe_fixes else ():
        try:
            if writer.edit_lines(name, fix, actor=ACTOR):
                edited.append(name)
        except (OSError, RefusedError) as error:
            warn(f"{name} was not changed: {error}")
    for label, names in (
        ("Accepted the loss of", accepted),
        ("Restored from backups", restored),
        ("Added", added),
        ("Repaired", repaired),
        ("Added headings to", edited),
    ):
        if names:
            tell(f"{label}: {', '.join(names)}\n", "green")
    if edited:
        tell(f"The earlier versions are in {writer.backups.folder}\n", "dim")
    losses = {"accepted": accepted, "restored": restored}
    return {**losses, "added": added, "repaired": repaired, "edited": edited}


def _diff(workspace: Path, name: str, fix: Fix) -> str:
    data = read_or_empty(os.path.realpath(workspace / name))
    before = legible_lines(data)
    after = before[:]
    if b"\0" not in data and os.access(workspace / name, os.R_OK):
        fix(after)
    rows = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")
    return "".join(row.rstrip("\r\n") + "\n" for row in rows)
