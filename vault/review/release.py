"""Lists the held files, and lets them go out at a person's word.

Each file and each group is listed with an id that stands for those very files and bytes. An order
that gives the id covers what the person saw, and nothing that came since.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from protocol.errors import LoremeshError
from protocol.paths import folders_of, normal, path_fault
from vault.folder.holds import ACCIDENTS, UNDONE_BY_RESTORE, Hold, HoldKind
from vault.folder.records import Files
from vault.folder.states import States

_NOT_A_CHOICE = ("unsyncable", "unreadable", "unwritable", "database", "read-only")
_ID_LETTERS = 12
Holds = Mapping[str, Hold]  # by spelling, the oldest first


class HeldFile(msgspec.Struct, frozen=True, gc=False):
    path: str
    kind: HoldKind
    reason: str
    id: str
    shared: bool  # the other members have an earlier version
    group: str | None


class Group(msgspec.Struct, frozen=True):
    """Accidents of one kind in one folder."""

    id: str
    kind: HoldKind
    deleted: bool
    folder: str
    files: int


class Listing(msgspec.Struct, frozen=True):
    held: list[HeldFile]
    groups: list[Group]
    all_groups: str | None  # the id of all of them together


class _Key(NamedTuple):
    kind: HoldKind
    deleted: bool
    folder: str


def listing(holds: Holds, files: Files, root: Path) -> Listing:
    groups = []
    group_of: dict[str, str] = {}
    for key, spellings in sorted(_grouped(holds, root).items()):
        group = Group(_id(holds, spellings), key.kind, key.deleted, key.folder, len(spellings))
        groups.append(group)
        group_of |= dict.fromkeys(spellings, group.id)
    held = [
        HeldFile(
            legible(spelling),
            hold.kind,
            hold.reason,
            _id(holds, [spelling]),
            hold.kind in ACCIDENTS or _is_shared(files, spelling),
            group_of.get(spelling),
        )
        for spelling, hold in sorted(holds.items())
    ]
    return Listing(held, groups, _id(holds, _accidents(holds)) if groups else None)


def legible(spelling: str) -> str:
    return normal(os.fsencode(spelling).decode(errors="backslashreplace"))


def chosen(holds: Holds, root: Path, path: str | None, shown: str | None) -> list[str]:
    """The files that were `shown` under an id, or one by its path, or else every accident."""
    if shown:
        return _as_shown(holds, root, shown)
    if not (found := [s for s in holds if normal(s) == path] if path else _accidents(holds)):
        nothing = f"{path} is not held" if path else "No deletion is held"
        raise LoremeshError(f"{nothing}. See: loremesh held")
    return found


def release(states: States, spellings: list[str]) -> None:
    for spelling in spellings:
        if (hold := states.holds[spelling]).kind in _NOT_A_CHOICE:
            raise LoremeshError(f"{legible(spelling)} cannot be released. {hold.reason}")
        states.release(spelling)


def require_undoable(holds: Holds, spellings: list[str]) -> None:
    for spelling in spellings:
        if (hold := holds[spelling]).kind not in (*UNDONE_BY_RESTORE, "private"):
            raise LoremeshError(f"{legible(spelling)} has no change to undo. {hold.reason}")


def _as_shown(holds: Holds, root: Path, shown: str) -> list[str]:
    """A list that has grown still starts with the files that were shown, so those can be found."""
    lists = chain(_grouped(holds, root).values(), [_accidents(holds)], ([s] for s in holds))
    for spellings in lists:
        for count, digest in enumerate(_running_ids(holds, spellings), 1):
            if digest == shown.strip().lower():
                return spellings[:count]
    raise LoremeshError(
        "That has changed since it was shown, so nothing was done. See: loremesh held"
    )


def _accidents(holds: Holds) -> list[str]:
    return [spelling for spelling, hold in holds.items() if hold.kind in ACCIDENTS]


def _grouped(holds: Holds, root: Path) -> dict[_Key, list[str]]:
    """Each goes under the outermost folder that went with it, or else the one that it is in."""

    @cache
    def outermost(folder: str) -> str:
        gone = (above for above in folders_of(f"{folder}/") if not os.path.isdir(root / above))
        return legible(next(gone, folder))

    groups = defaultdict(list)
    for spelling in _accidents(holds):
        hold, folder = holds[spelling], spelling.rpartition("/")[0]
        groups[_Key(hold.kind, not hold.stamp, outermost(folder))].append(spelling)
    return groups


def _is_shared(files: Files, spelling: str) -> bool:
    return not path_fault(path := normal(spelling)) and files.get(path) is not None


def _id(holds: Holds, spellings: Iterable[str]) -> str:
    *_, last = _running_ids(holds, spellings)
    return last


def _running_ids(holds: Holds, spellings: Iterable[str]) -> Iterator[str]:
    """The id of the first file, of the first two, and so on."""
    digest = hashlib.sha256()
    for spelling in spellings:
        hold = holds[spelling]
        digest.update(os.fsencode(f"{spelling}\0{hold.kind}\0{hold.blob}\0"))
        yield digest.hexdigest()[:_ID_LETTERS]
