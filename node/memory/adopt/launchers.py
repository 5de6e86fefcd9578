"""Writes the three scripts in a workspace's bin/, and keeps them working after an upgrade."""

import os
import re
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from node.home import Home
from node.memory.workspace import layout
from node.memory.workspace.reading import read_plain
from node.memory.workspace.refusal import RefusedError
from node.memory.write.writer import Writer

_TEMPLATE = Path(__file__).parent / "templates" / "launcher.sh"
# What each launcher runs; the hook's entry point skips the CLI, which is too slow for it.
_LAUNCHES = {
    "checkpoint": ('node.hook "$home" "$workspace"', "checkpoint", "exit 0"),
    "maintenance": ('node --home "$home" maintain --workspace "$workspace" "$@"', "maintain", ""),
    "recap": ('node --home "$home" recap --workspace "$workspace" "$@"', "recap", "exit 0"),
}
_SETTINGS = re.compile(rb"^(?:python|home)=.*\n", re.MULTILINE)
_FORMAT_1_ENTRY = re.compile(rb"\bnode\.memory\.checkpoint\b")


def launcher(home: Home, role: str) -> bytes:
    launch, command, ending = _LAUNCHES[role]
    python, path = shlex.quote(sys.executable), shlex.quote(str(home.path))
    values = {"launch": launch, "command": command, "python": python, "home": path}
    text = _TEMPLATE.read_text("utf-8")
    for key, value in values.items():
        text = text.replace(f"@{key}@", value)
    return os.fsencode(text + (f"{ending}\n" if ending else ""))


def upgrade_hook(home: Home, workspace: Path) -> None:
    """Point a format-1 auto-checkpoint at `node.hook`, keeping any edits that its owner made."""
    name = layout.SCRIPTS["checkpoint"]
    _change(home, workspace, name, partial(_FORMAT_1_ENTRY.sub, b"node.hook"))


def repoint(home: Home, workspace: Path) -> None:
    """Point our own launchers, unless edited, at where Loremesh and its home are now."""
    for role, name in layout.SCRIPTS.items():
        _change(home, workspace, name, partial(_replace_unless_edited, launcher(home, role)))


def _replace_unless_edited(wanted: bytes, old: bytes) -> bytes:
    return wanted if _SETTINGS.sub(b"", old) == _SETTINGS.sub(b"", wanted) else old


def _change(home: Home, workspace: Path, name: str, change: Callable[[bytes], bytes]) -> None:
    with suppress(OSError, RefusedError):
        if (old := read_plain(workspace / name)) and change(old) != old:
            Writer(home, workspace).edit(name, lambda data: data and change(data), actor="adoption")
