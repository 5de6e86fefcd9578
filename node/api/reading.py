"""The operations that read history, apart from how it is reached: a stopped node has them too."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from node.api.when import read_moment
from node.config import load_config
from node.home import Home
from node.mesh.trust.members import load_roster
from protocol.errors import LoremeshError
from protocol.membership import Roster
from protocol.paths import normal
from vault.vault import BEFORE, MERGED, Archive, Diff, Log, Moment, Recalled, stopped_archive

_DETAILED_CONFLICTS = 50
_MERGE = re.compile(r"[0-9a-f]{6,40}(?:\+[0-9a-f]{6,40})+")


class Reading:
    """Takes paths and moments as they were typed, and gives nodes by name."""

    def __init__(self, archive: Archive, root: Path, roster: Roster) -> None:
        self.archive, self._root, self._roster = archive, root, roster

    def conflicts(self, path: str | None, texts: bool = True) -> dict[str, Any]:
        chosen = path and vault_path(self._root, path)
        found = self.archive.conflicts(chosen, _DETAILED_CONFLICTS if texts else 0)
        for conflict in found:
            self.name(*conflict.versions, *(s for c in conflict.clashes or () for s in c.sides))
        return {"conflicts": found}

    def log(self, path: str, limit: int, since: str | None, paths: int) -> Log:
        found = self.archive.log(vault_path(self._root, path), limit, moment_of(since), paths)
        self.name(*found.commits, *found.merged)
        return found

    def diff(self, path: str, at: str | None, limit: int, context: int | None = None) -> Diff:
        found = self.archive.diff(vault_path(self._root, path), moment_of(at), limit, context)
        self.name(found)
        return found

    def show(self, path: str, at: str | None) -> Recalled:
        path = vault_path(self._root, path)
        if version := self.archive.version_at(path, moment_of(at)):
            return version
        renamed = f" It is now {to}." if (to := self.archive.renamed_to(path)) else ""
        when = f"at {at}" if at else "now"
        raise LoremeshError(f"There is no {path} {when}.{renamed} See: loremesh log")

    def name(self, *entries: Any) -> None:
        """Put names in place of these entries' node ids."""
        for entry in entries:
            entry.node = " + ".join(map(self._roster.label, entry.node.split(MERGED)))


@contextmanager
def while_stopped(home: Home) -> Iterator[Reading]:
    root = load_config(home).vault_in(home)
    with stopped_archive(root, home.store, home.index) as archive:
        yield Reading(archive, root, load_roster(home))


def vault_path(vault: Path, typed: str) -> str:
    """Spell a path as history does. It may be relative to the vault, or absolute inside it."""
    path = Path(os.path.normpath(typed))
    for root in (vault, vault.resolve()):
        path = path.relative_to(root) if path.is_relative_to(root) else path
    if path.is_absolute() or ".." in path.parts:
        raise LoremeshError(f"{typed} is outside the vault, {vault}.")
    return normal("/".join(path.parts))


def moment_of(typed: str | None) -> Moment | None:
    """Read a time or a commit. A commit with `~` or `^` after it means just before it."""
    if not typed:
        return None
    if _MERGE.fullmatch(names := typed.strip().lower()):
        return names
    moment = read_moment(plain := typed.rstrip().removesuffix("~").removesuffix("^"))
    if plain == typed.rstrip():
        return moment
    if not isinstance(moment, str):
        raise LoremeshError(f"{plain} is no commit, so {typed} has no meaning. See: loremesh log")
    return moment + BEFORE
