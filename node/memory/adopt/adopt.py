"""Making a new workspace, or adding to a real one what the spec needs and it lacks."""

import logging
import os
import re
import time
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from node.config import Config
from node.home import Home
from node.memory.adopt import launchers
from node.memory.adopt.personality import personality_files
from node.memory.upkeep.maintain import maintain
from node.memory.upkeep.repair import Repairer
from node.memory.workspace import adoption, layout
from node.memory.workspace.inventory import is_private
from node.memory.workspace.presence import find_state
from node.memory.workspace.reading import read_or_empty
from node.memory.workspace.refusal import RefusedError
from node.memory.write.backups import Backup
from node.memory.write.losses import Losses, is_blank
from node.memory.write.writer import Writer
from protocol.errors import LoremeshError
from protocol.formats.daily import daily_header, daily_path
from protocol.repairs import Repair
from protocol.rules import RULES

log = logging.getLogger(__name__)
ACTOR = "adoption"
TEMPLATES = Path(__file__).parent / "templates"
_COPIED = (layout.PRINCIPLES, layout.AGENTS, layout.MEMORY, layout.TASKS, layout.LESSONS)


def find_openclaw_workspace() -> Path | None:
    path = Path(os.environ.get("OPENCLAW_WORKSPACE_DIR") or "~/.openclaw/workspace").expanduser()
    return path.absolute() if layout.names_in(path) else None


def adopt(
    home: Home, config: Config, *, seed: int | None = None, dry_run: bool = False
) -> list[str]:
    """Add what the workspace lacks, and return the paths added.

    This happens once for a workspace: what goes missing afterwards stays missing.
    """
    workspace = config.workspace_in(home)
    if os.path.lexists(workspace) and not workspace.is_dir():
        raise LoremeshError(f"The workspace {workspace} is not a folder.")
    if not dry_run:
        launchers.upgrade_hook(home, workspace)
    new, known = layout.is_gone(workspace), adoption.is_adopted(home, workspace)
    losses = Losses(home, workspace)
    if known and not new:
        if not dry_run:
            losses.begin(known=True)
            launchers.repoint(home, workspace)
        return []
    files = personality_files(config.name, seed) | _required(home, workspace, config.name)
    files |= _fittings()
    if new:
        files[layout.HEARTBEAT] = _template(layout.HEARTBEAT)
    else:
        files.pop("BOOTSTRAP.md", None)
    if dry_run:
        return sorted(_absent(workspace, files))
    workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
    adoption.set_unmoved(home, workspace, set(adoption.dated_files(workspace)))
    losses.begin(known=known)
    losses.note()  # before new files take the place of lost ones
    added, failed = _add(home, workspace, files)
    for name, cause in failed.items():
        log.warning("%s was not added: %s", name, cause)
    adoption.record_adoption(home, workspace)
    if new:  # in an adopted workspace it would edit files, and adoption changes nothing
        maintain(home, workspace)
    else:
        with suppress(OSError, RefusedError):  # maintenance tries again, and reports it
            Writer(home, workspace).snapshot(ACTOR)
    return added


class Filled(NamedTuple):
    restored: list[str]
    added: list[str]
    failed: dict[str, str]  # by file, the cause


def add_missing(home: Home, workspace: Path, name: str) -> Filled:
    """Restore what is lost, and start each required file that has no backup."""
    if not workspace.is_dir():
        raise LoremeshError(
            f"The workspace {workspace} is missing. If it is on another disk, mount that. If it is "
            "lost, make the folder and run this again."
        )
    files = _required(home, workspace, name)
    files[layout.SOUL] = personality_files(name, None)[layout.SOUL]
    writer, losses = Writer(home, workspace), Losses(home, workspace)
    wanted = {}
    if layout.is_gone(workspace) and losses.is_backed_up():
        files |= _fittings()
        wanted = _newest_backups(writer)
    wanted |= {file: loss.backup for file, loss in losses.note().items() if not loss.has_new_text}
    restored, failed = [], {}
    for file, backup in sorted(wanted.items()):
        try:
            writer.restore(backup)
            restored.append(file)
        except (OSError, RefusedError) as error:
            failed[file] = str(error)
            files.pop(file, None)
    added, not_added = _add(home, workspace, files)
    return Filled(restored, added, failed | not_added)


def _newest_backups(writer: Writer) -> dict[str, Backup]:
    """The last version with anything in it of each private file, but for the session's own."""
    return {
        name: backup
        for name in writer.backups.files()
        if is_private(name) and not name.startswith((".tmp/", layout.BOOTSTRAP))
        for backup in writer.backups.versions(name)
        if not is_blank(read_or_empty(backup.path))
    }


def _fittings() -> dict[str, bytes]:
    """What every workspace gets once, and no rule requires."""
    return {layout.SPEC: _template(layout.SPEC), ".tmp/.gitignore": b"*\n"}


def old_dailies_left(home: Home, workspace: Path) -> list[str]:
    """The files that are due for the archive, and stay in place until the owner agrees."""
    days, today = adoption.dated_files(workspace), date.fromtimestamp(time.time())
    left = adoption.unmoved(home, workspace) if adoption.is_adopted(home, workspace) else days
    rule = RULES["daily-unarchived"]
    return [f"memory/{n}" for n in days if n in left and rule.is_broken_by((today - days[n]).days)]


def _template(name: str) -> bytes:
    return (TEMPLATES / Path(name).name).read_bytes()


def _required(home: Home, workspace: Path, node_name: str) -> dict[str, bytes]:
    """The first content of each file that the spec requires. A folder's name ends in a slash."""
    now = datetime.fromtimestamp(time.time()).astimezone()
    files = {name: _template(name) for name in _COPIED}
    files |= {name: launchers.launcher(home, role) for role, name in layout.SCRIPTS.items()}
    files[daily_path(now.date())] = f"{daily_header(now.date())}\n".encode()
    files[f"{layout.ARCHIVE}/"] = b""
    if not find_state(workspace):
        beside = f".daemon-state-{re.sub(r'[^A-Za-z0-9_-]', '-', node_name)}.md"
        name = beside if os.path.lexists(workspace / layout.STATE) else layout.STATE
        stamp = now.isoformat(timespec="seconds").encode()
        files[name] = _template("companion-state.md").replace(b"{now}", stamp)
    return files


def _absent(workspace: Path, files: dict[str, bytes]) -> dict[str, bytes]:
    """The files that are not there in any letter case. A second spelling would hide the owner's."""
    return {
        name: data
        for name, data in files.items()
        if not os.path.lexists(workspace / name) and not layout.other_spelling(workspace, name)
    }


def _add(home: Home, workspace: Path, files: dict[str, bytes]) -> tuple[list[str], dict[str, str]]:
    """Return the files that were added, and why each other could not be."""
    writer, added, failed = Writer(home, workspace), [], {}
    for name, data in sorted(_absent(workspace, files).items()):
        mode = 0o777 if name in layout.SCRIPTS.values() else 0o666
        try:
            if name.endswith("/"):
                made = bool(Repairer(writer, ACTOR).run([Repair.CREATE_ARCHIVE]))
            else:
                made = writer.create(name, data, actor=ACTOR, mode=mode)
        except (RefusedError, NotADirectoryError, FileExistsError) as error:
            failed[name] = str(error)
        else:
            if made:
                added.append(name)
    return added, failed
