"""What a home records of adoption: which workspaces, and what it promised not to move."""

from contextlib import suppress
from datetime import date
from pathlib import Path

import msgspec

from node.home import Home
from node.memory.workspace.layout import names_in
from node.memory.workspace.locks import write_lock
from node.memory.workspace.reading import read_or_empty, read_plain
from protocol.formats.daily import day_of
from vault.system.durable import write_file

_UNMOVED = "unmoved.json"  # by workspace, the names in memory/ that maintenance leaves in place


def identity(workspace: Path) -> str:
    return workspace.resolve().as_uri()


def is_adopted(home: Home, workspace: Path) -> bool:
    return identity(workspace) in _adopted(home)


def record_adoption(home: Home, workspace: Path) -> None:
    with write_lock(home):
        write_file(
            home.adopted, msgspec.json.encode(sorted({*_adopted(home), identity(workspace)}))
        )


def dated_files(workspace: Path) -> dict[str, date]:
    """The names in memory/ that are archived once they are old, each with its day."""
    names = names_in(workspace / "memory")
    return {name: day for name in names if (day := day_of(name, notes=True))}


def unmoved(home: Home, workspace: Path) -> set[str]:
    """The dated files that were there at adoption, unless the owner has agreed to archive them.

    Where no list was kept, as in format 1, the day of the last adoption tells them apart.
    """
    if (names := _unmoved(home).get(identity(workspace))) is not None:
        return set(names)
    if not home.adopted.exists():
        return set()
    with suppress(msgspec.DecodeError):
        if not is_adopted(home, workspace):
            return set()
    adopted_on = date.fromtimestamp(home.adopted.stat().st_mtime)
    days = dated_files(workspace)
    if all(day >= adopted_on for day in days.values()):  # it began with this node
        return set()
    return {name for name, day in days.items() if day <= adopted_on}


def set_unmoved(home: Home, workspace: Path, names: set[str]) -> None:
    with write_lock(home):
        record = _unmoved(home) | {identity(workspace): sorted(names)}
        write_file(home.memory / _UNMOVED, msgspec.json.encode(record))


def _adopted(home: Home) -> list[str]:
    return msgspec.json.decode(read_plain(home.adopted) or b"[]", type=list[str])


def _unmoved(home: Home) -> dict[str, list[str]]:
    with suppress(msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(read_or_empty(home.memory / _UNMOVED), type=dict[str, list[str]])
    return {}
