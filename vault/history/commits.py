"""Adds commits to history: this node's, a peer's, or the store's own when the index is rebuilt."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import islice

import msgspec

from protocol import limits
from protocol.commits import (
    Change,
    Commit,
    Record,
    is_snapshot,
    read_commit,
    read_links,
    write_commit,
)
from protocol.errors import PeerError
from protocol.signing import Identity
from protocol.versions import RECORD_VERSION
from vault.history.ancestry import Ancestry
from vault.history.edits import Note
from vault.history.erasures import Erasures
from vault.history.graph import Graph, Indexed
from vault.history.heads import Heads, Touched
from vault.history.merges import Merges
from vault.history.notes import Notes
from vault.history.removals import Removals
from vault.history.versions import Versions
from vault.store.index import Index
from vault.store.missing import MissingBytesError, Need
from vault.store.staging import Objects
from vault.store.trees import EMPTY_TREE, Trees

_CHECKED_AT_ONCE = 500


class IncompleteError(PeerError):
    """A commit builds on something that has not arrived."""


class History:
    """The vault's commits, edits and notes. A method that adds needs the caller's transaction."""

    def __init__(self, index: Index, objects: Objects) -> None:
        self.index, self.objects = index, objects
        self.graph, self.notes = Graph(index), Notes(index)
        self.versions = Versions(index, self.graph)
        self.ancestry, self.erasures = Ancestry(index), Erasures(index)
        self.merges = Merges(index, objects, self.versions, self.erasures)
        self.heads = Heads(index, self.versions, self.notes, self.merges)
        self.removals = Removals(index)
        self.trees = Trees(objects.read)
        self.supplied = 0  # how often, in this run, missing blobs have come

    def restage_trees(self) -> None:
        """Build the staged commits' trees again, as the index does not keep those."""
        for kind, raw in list(self.objects.staged.values()):
            if kind == "commit":
                commit = read_commit(raw)
                self.objects.add("tree", self._trees_of(commit, self._parents_of(commit)))

    def text(self, version: Note) -> bytes | None:
        """A version's bytes, if it has any, they fit in memory and they are here."""
        blob = version.blob
        if not blob or version.size > limits.MERGE_BYTES or self.objects.absent([blob]):
            return None
        return self.objects.read(blob)

    def keep(self, changes: Sequence[Change], blobs: Mapping[str, bytes]) -> None:
        """Add the blobs of this node's changes. MissingBytesError if one is not to be had."""
        like = {
            change.blob: parent.blob
            for change in changes
            if change.size > limits.SMALL_BYTES and change.blob in blobs
            for parent in map(self.versions.find, change.parents)
            if change.blob and parent and parent.blob
        }
        self.objects.add_blobs(blobs, like)
        self.erasures.revive(change.blob for change in changes if change.blob)
        if absent := self.supply({c.blob: blobs.get(c.blob) for c in changes if c.blob}):
            raise MissingBytesError(absent)

    def supply(self, blobs: Mapping[str, bytes | None]) -> set[str]:
        """Take those of these blobs that were missing, and go on with what waited for them.

        One without bytes counts if it is among the large ones by now. Returns those that do not.
        """
        objects = self.objects
        if not blobs or not (missing := objects.missing.among(blobs)):
            return set()
        wanted = missing.keys() - self.erasures.among(missing)
        given = {blob: data for blob in wanted if (data := blobs[blob]) is not None}
        objects.add_blobs(given, {})
        if came := [blob for blob in wanted if blob in given or objects.store.large.has(blob)]:
            self.supplied += 1
            objects.missing.remove(came)
            self.notes.unblock_with(came)
            self.heads.retry()
        return missing.keys() - came

    def commit(
        self, groups: Sequence[Sequence[Change]], identity: Identity, name: str, now: int
    ) -> list[Commit]:
        """Commit changes whose blobs have been added. A group, such as a rename, stays together."""
        commits: list[Commit] = []
        touched: Touched = set()
        for changes in _within_limits(groups):
            base = self._join(self.graph.tips(), commits)
            record = Record(RECORD_VERSION, now, changes, name, self.merges.take_derived())
            commit, entry = self._write(base, record, _summary(changes), identity)
            self.heads.add(commit, entry, touched)
            commits.append(commit)
        self.heads.settle(touched)
        return commits

    def commit_record(self, record: Record, summary: str, identity: Identity) -> list[Commit]:
        """Commit a record that has no changes."""
        commits: list[Commit] = []
        base = self._join(self.graph.tips(), commits)
        commit, entry = self._write(base, record, summary, identity)
        touched: Touched = set()
        self.heads.add(commit, entry, touched)
        self.heads.settle(touched)
        return [*commits, commit]

    def accept(
        self,
        commits: Iterable[Commit],
        is_known: Callable[[str], bool],
        blobs: Mapping[str, bytes] | None,
        later: Need,
    ) -> list[Indexed]:
        """Check commits, parents first. `blobs` is None if they are the store's own.

        A commit is valid without its blobs. Those that did not come are listed as missing, and
        `later` says whether a large one is still wanted once it is not current.
        """
        entries: list[Indexed] = []
        touched: Touched = set()
        came: dict[str, bytes] = {}
        named: set[str | None] = set()
        stored = {blob for blob, _ in self.objects.store.blobs()} if blobs is None else set()
        arriving = (commit for commit in commits if not self.graph.seq_of(commit.id))
        while batch := {commit.id: commit for commit in islice(arriving, _CHECKED_AT_ONCE)}:
            came |= {
                change.blob: blobs[change.blob]
                for commit in batch.values()
                for change in commit.record.changes
                if blobs and change.blob and change.blob in blobs
            }
            # What came counts as missing if it may be erased, until the whole bundle is read.
            records = [commit.record for commit in batch.values()]
            may_erase = len(batch) == _CHECKED_AT_ONCE or any(record.erased for record in records)
            here = set() if may_erase else came.keys() - self.erasures.among(came)
            self._list_missing(batch.values(), stored if blobs is None else here, later)
            named.update(change.blob for record in records for change in record.changes)
            named.update(each.blob for record in records for each in record.erased)
            for commit in batch.values():
                if commit.author and not is_known(commit.author):
                    raise PeerError("a commit is signed by a node that may not write")
                parents = self._parents_of(commit)
                trees = self._trees_of(commit, parents)
                entries.append(self._index_commit(commit, parents))
                if commit.author:
                    self.heads.add(commit, entries[-1], touched)
                if blobs is not None:
                    self.objects.add("tree", trees)
                    self.objects.add("commit", {commit.id: commit.raw})
        if erased := self.erasures.among(filter(None, named)):
            came = {blob: data for blob, data in came.items() if blob not in erased}
            self.objects.missing.give_up(self.objects.missing.among(erased))
            touched.update((path, "") for path in self.notes.waiting())
        self.objects.add_blobs(came, {})
        self.supply(came)
        self.heads.settle(touched)
        return entries

    def stored_commits(self, tips: Sequence[str]) -> Iterator[Commit]:
        """The commits in the store that lead to `tips` and are not in the index, parents first."""
        waiting = [(tip, False) for tip in tips]  # and whether its parents have been visited
        visited = set()
        order = []
        while waiting:
            commit, is_next = waiting.pop()
            if is_next:
                order.append(commit)
            elif commit not in visited and not self.graph.find(commit):
                visited.add(commit)
                raw = self.objects.read(commit)
                if not is_snapshot(raw):
                    waiting.append((commit, True))
                waiting += ((parent, False) for parent in read_links(raw)[1])
        return (read_commit(self.objects.read(commit)) for commit in order)

    def _join(self, tips: list[Indexed], commits: list[Commit]) -> list[Indexed]:
        """One commit to build on: the only tip, or a merge that shows what the others brought."""
        if len(tips) < 2 or not (others := self.graph.missing(tips[1:], tips[:1])):
            return tips[:1]
        paths = {edit.path for entry in others for edit in self.versions.get(entry.edits)}
        notes = map(self.notes.get, sorted(paths))
        brought = [[Change(note.path, note.blob, note.size)] for note in notes]
        time = max(tip.time for tip in tips)
        for changes in list(_within_limits(brought)) or [()]:
            commit, entry = self._write(tips, Record(RECORD_VERSION, time, changes), "Merge", None)
            commits.append(commit)
            tips = [entry]
        return tips

    def _write(
        self, parents: list[Indexed], record: Record, summary: str, identity: Identity | None
    ) -> tuple[Commit, Indexed]:
        trees: dict[str, bytes] = {}
        tree = self._apply(parents, record, trees)
        commit = write_commit(tree, [parent.id for parent in parents], record, summary, identity)
        self.objects.add("tree", trees)
        self.objects.add("commit", {commit.id: commit.raw})
        known = self.graph.find(commit.id)  # two nodes can make the very same merge
        return commit, known or self._index_commit(commit, parents)

    def _index_commit(self, commit: Commit, parents: list[Indexed]) -> Indexed:
        entry = self.graph.add(commit, parents, self.versions.next_id())
        has = self.ancestry.add(entry)
        followed = {ref[0] for c in commit.record.changes for ref in (*c.parents, *c.replaces)}
        followed.update(other for other, _ in commit.record.lost)
        if commit.key and not all(has(self.graph.seq_of(other)) for other in followed):
            raise PeerError("an edit builds on one that does not exist in its commit's history")
        if commit.key:
            self.removals.add(commit.record, entry.seq, has)
            self.erasures.add(commit, entry.seq, has)
        return entry

    def _apply(self, parents: list[Indexed], record: Record, trees: dict[str, bytes]) -> str:
        base = parents[0].tree if parents else EMPTY_TREE
        return self.trees.apply(base, [(c.path, c.blob) for c in record.changes], trees)

    def _parents_of(self, commit: Commit) -> list[Indexed]:
        parents = [entry for parent in commit.parents if (entry := self.graph.find(parent))]
        if len(parents) < len(commit.parents):
            raise IncompleteError("a commit's parent is missing")
        return parents

    def _trees_of(self, commit: Commit, parents: list[Indexed]) -> dict[str, bytes]:
        """Build a commit's trees, which proves that they hold plain files, all of them declared."""
        trees: dict[str, bytes] = {}
        if self._apply(parents, commit.record, trees) != commit.tree:
            raise PeerError("a commit's tree holds something that its record does not list")
        return trees

    def _list_missing(self, commits: Iterable[Commit], here: Container[str], later: Need) -> None:
        """List the blobs that these commits name and that are not here. Call it first."""
        named = [(commit.key, change) for commit in commits for change in commit.record.changes]
        if not (sizes := {c.blob: c.size for _, c in named if c.blob and c.blob not in here}):
            return
        missing, of_edits = self.objects.missing, {change.blob for key, change in named if key}
        listed = missing.among(sizes)
        had = {*self.versions.sizes(sizes), *filter(self.merges.made, sizes)} - listed.keys()
        for blob, size in sizes.items():
            if blob in had or self.objects.store.large.has(blob):
                continue
            if blob in of_edits:
                missing.add({blob: size}, later if size > limits.SMALL_BYTES else Need.PAST)
            elif blob not in listed:  # a merged text, which only stock git would look for
                missing.give_up({blob: size})


def _within_limits(groups: Iterable[Sequence[Change]]) -> Iterator[tuple[Change, ...]]:
    batch: list[Change] = []
    size = 0
    for group in groups:
        added = len(msgspec.json.encode(group))
        too_many = len(batch) + len(group) > limits.COMMIT_CHANGES
        if batch and (too_many or size + added > limits.COMMIT_BYTES // 2):
            yield tuple(batch)
            batch, size = [], 0
        batch += group
        size += added
    if batch:
        yield tuple(batch)


def _summary(changes: Sequence[Change]) -> str:
    first = changes[0]
    verb = first.cause.title() if first.blob or first.cause != "save" else "Delete"
    return f"{verb} {first.path}" + (f" and {len(changes) - 1} more" if changes[1:] else "")
