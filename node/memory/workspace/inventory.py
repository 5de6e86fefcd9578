"""Which files of a workspace are its private memory."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from node.memory.workspace.layout import AGENT_KEPT, ARCHIVE, OWNER_KEPT

FOLDERS = ("memory", ".learnings")
CLOCK_TICK_NS = 50_000_000  # a file may change again within one tick and keep its timestamps
_AT_TOP = "|".join(map(re.escape, (*AGENT_KEPT, *OWNER_KEPT, "DREAMS.md")))
_NAMES = {
    "": re.compile(rf"{_AT_TOP}|\.daemon-state-.*\.md", re.IGNORECASE),
    ".tmp/": re.compile(r".*recap.*\.md"),
}


def is_private(name: str) -> bool:
    folder, slash, base = name.rpartition("/")
    if names := _NAMES.get(folder + slash):
        return bool(names.fullmatch(base))
    return name.partition("/")[0] in FOLDERS and "/." not in name


def private_files(
    workspace: Path, *, archive: bool = True
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each private file's name in the workspace, with its directory entry."""
    folders = [*_NAMES, *(f"{folder}/" for folder in FOLDERS)]
    for folder in folders:
        with suppress(OSError), os.scandir(f"{workspace}/{folder}") as entries:
            for entry in entries:
                name = folder + entry.name
                if not entry.is_dir(follow_symlinks=False):
                    if is_private(name):
                        yield name, entry
                elif folder not in _NAMES and is_private(name) and (archive or name != ARCHIVE):
                    folders.append(name + "/")
