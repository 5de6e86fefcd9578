"""The files that tools may read and write."""

import re

from node.memory.search.shelves import MARKDOWN, TEXT, is_own
from node.memory.workspace.inventory import is_private
from node.memory.workspace.layout import (
    AGENT_KEPT,
    ARCHIVE,
    ERRORS,
    LESSONS,
    OWNER_KEPT,
    PREDICTIONS,
    SPEC,
    TASKS,
)
from node.memory.workspace.refusal import RefusedError

WRITABLE = (*AGENT_KEPT, TASKS, PREDICTIONS, LESSONS, ERRORS)
READ_ONLY = (*OWNER_KEPT, SPEC)
# On macOS another spelling is the same file, so it must meet the same checks.
_SPELLINGS = {name.casefold(): name for name in (*WRITABLE, *READ_ONLY)}
# A folder has no dot in its name, so that it cannot take the place of a file or a lock.
_NOTE = re.compile(rf"(?!(?i:{ARCHIVE})/)memory(/[^./\0-\x1f]+){{0,8}}/(?!\.)[^/\0-\x1f]+\.md")


def readable(file: str) -> str:
    """The file's proper name, if tools may read it. Otherwise it is refused."""
    name = _spelled(file)
    if is_readable(name):
        return name
    raise RefusedError("sandbox", f"{file!r} is not a memory file. memory_list names them.")


def is_readable(name: str) -> bool:
    """Whether this is the name of Markdown in a workspace, or of other text in its memory."""
    if is_private(name):
        return name.lower().endswith(TEXT)
    return is_own(name) and name.lower().endswith(MARKDOWN)


def writable(file: str) -> str:
    name = _spelled(file)
    if can_write(name):
        return name
    raise RefusedError(
        "sandbox",
        f"Tools cannot write {file!r}. They can write {', '.join(WRITABLE)}, and .md files in "
        "memory/ outside its archive.",
    )


def can_write(name: str) -> bool:
    return name in WRITABLE or bool(_NOTE.fullmatch(name))


def _spelled(file: str) -> str:
    name = file.strip().removeprefix("./")
    return _SPELLINGS.get(name.casefold(), name)
