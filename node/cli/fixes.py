"""What `check` changes in a workspace when it is asked to."""

import argparse
import difflib
import os
from pathlib import Path
from typing import get_args

import msgspec

from node.cli.output import say, warn
from node.home import Home
from node.memory.adopt.fixes import Option, make_fixes
from node.memory.upkeep.headings import Fix, heading_fixes
from node.memory.workspace.reading import read_or_empty
from node.memory.write.backups import Backups
from protocol.formats.text import legible_lines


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
    options = [option for option in get_args(Option) if getattr(args, option.replace("-", "_"))]
    fixed = make_fixes(home, workspace, node_name, options, own=own)
    for label, names in (
        ("Accepted the loss of", fixed.accepted),
        ("Restored from backups", fixed.restored),
        ("Added", fixed.added),
        ("Repaired", fixed.repaired),
        ("Added headings to", fixed.edited),
    ):
        if names:
            tell(f"{label}: {', '.join(names)}\n", "green")
    if fixed.edited:
        tell(f"The earlier versions are in {Backups(home).folder}\n", "dim")
    for name, cause in fixed.failed.items():
        warn(f"Could not fix {name}: {cause}\n", "red")
    return msgspec.structs.asdict(fixed)


def _diff(workspace: Path, name: str, fix: Fix) -> str:
    data = read_or_empty(os.path.realpath(workspace / name))
    before = legible_lines(data)
    after = before[:]
    if b"\0" not in data and os.access(workspace / name, os.R_OK):
        fix(after)
    rows = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")
    return "".join(row.rstrip("\r\n") + "\n" for row in rows)
