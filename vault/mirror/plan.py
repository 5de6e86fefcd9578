"""Decides what the next push holds: a commit for each save, then one that settles the tree."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from protocol import limits
from vault.mirror.contents import Contents
from vault.vault import Save, Version

PUSH_FILES = 5000
_PUSH_BYTES = 64 * limits.MIB  # hosts limit a push, and one that is cut off starts again
_COSTLY_BYTES = limits.MIB
_TRIES_PER_PATH = 3


class Step(NamedTuple):
    save: Save | None  # None settles the tree
    version: Version | None
    ends_save: bool = False


def steps_of(save: Save, versions: Sequence[Version]) -> list[Step]:
    """A step for each file, so that a push can end within a save."""
    return [*(Step(save, v) for v in _deletions_first(versions)), Step(save, None, ends_save=True)]


class Refusals:
    """What the host has refused, and what is therefore not worth offering."""

    def __init__(self, known: Sequence[Version]) -> None:
        self._known = {version.path: [version] for version in known}
        self._once: set[Version] = set()

    def add(self, version: Version) -> bool:
        """Return whether it counts. A small file gets a second try, as hosts fail now and then."""
        if version.size < _COSTLY_BYTES and version not in self._once:
            self._once.add(version)
            return False
        self._known.setdefault(version.path, []).append(version)
        return True

    def covers(self, version: Version, *, is_current: bool) -> bool:
        refused = self._known.get(version.path, [])
        return (len(refused) >= _TRIES_PER_PATH and not is_current) or any(
            version == other or version.size >= other.size >= _COSTLY_BYTES for other in refused
        )


@dataclass
class Batch:
    """One push."""

    contents: Contents  # of the branch after it
    steps_taken: int = 0
    commits: list[tuple[Save | None, list[Version]]] = field(default_factory=list)
    added: list[Version] = field(default_factory=list)
    is_last: bool = False


@dataclass(kw_only=True)
class Planner:
    notes: Mapping[str, Version]
    refusals: Refusals
    is_at_hand: Callable[[Version], bool]

    def batch(
        self, steps: Sequence[Step], files: Mapping[str, str], before: Contents, most_files: int
    ) -> Batch:
        """Take steps until a push is full. `files` has the blob at each path of the branch."""
        tree, left_out = dict(files), {file.path: file for file in before.left_out}
        batch, holds, size = Batch(before), before.holds, 0
        for save, version, ends_save in self._then_settle(steps, tree, left_out):
            if version and (change := self._change_for(version, tree)):
                if change.blob:
                    size += change.size
                    if len(batch.added) >= most_files or (batch.added and size > _PUSH_BYTES):
                        break
                    batch.added.append(change)
                    tree[change.path] = change.blob
                else:
                    del tree[change.path]
                if not batch.commits or batch.commits[-1][0] is not save:
                    batch.commits.append((save, []))
                batch.commits[-1][1].append(change)
            if version and tree.get(version.path) == version.blob:
                left_out.pop(version.path, None)
            elif version and self._is_refused(version):
                left_out[version.path] = version
            if save:
                batch.steps_taken += 1
                holds = save.holds if ends_save else holds
        else:
            batch.is_last = True
        batch.contents = before._replace(holds=holds, left_out=tuple(sorted(left_out.values())))
        return batch

    def _then_settle(
        self, steps: Sequence[Step], tree: Mapping[str, str], left_out: Mapping[str, Version]
    ) -> Iterator[Step]:
        """The steps, and then one for each path at which the tree by then is not the vault."""
        yield from steps
        paths = sorted({*self.notes, *tree, *left_out})
        wanted = (self.notes.get(path) or Version(path) for path in paths)
        differing = [v for v in wanted if v.blob != tree.get(v.path) or v.path in left_out]
        yield from (Step(None, version) for version in _deletions_first(differing))

    def _change_for(self, version: Version, tree: Mapping[str, str]) -> Version | None:
        """What to do for a version. One whose bytes are not here leaves the last in its place."""
        if version.blob == tree.get(version.path):
            return None
        if not version.blob or self._is_refused(version):
            return Version(version.path) if version.path in tree else None
        return version if self.is_at_hand(version) else None

    def _is_refused(self, version: Version) -> bool:
        return self.refusals.covers(version, is_current=self.notes.get(version.path) == version)


def _deletions_first(versions: Sequence[Version]) -> list[Version]:
    """A deletion may free a name."""
    return sorted(versions, key=lambda version: bool(version.blob))
