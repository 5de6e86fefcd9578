"""The tables of commits and their authors, and what one node has that another lacks."""

import heapq
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from protocol import limits
from protocol.commits import Commit
from vault.store.index import EACH, Index, encode, listed


class Indexed(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A commit as the index has it."""

    seq: int  # the order of arrival here, so parents come first
    id: str
    tree: str
    parents: tuple[int, ...]
    depth: int
    node: str | None  # None for a merge
    time: int
    is_apart: bool  # of record version 1, and among the attachments that notes did not build on
    size: int  # of the commit and its edits
    first_edit: int
    edit_count: int

    @property
    def edits(self) -> range:
        return range(self.first_edit, self.first_edit + self.edit_count)


_decode = msgspec.msgpack.Decoder(Indexed).decode


class Graph:
    def __init__(self, index: Index) -> None:
        self._index = index

    def find(self, commit: str) -> Indexed | None:
        data = self._index.value("SELECT data FROM commits WHERE id = ?", commit)
        return _decode(data) if data else None

    def seq_of(self, commit: str) -> int | None:
        seq: int | None = self._index.value("SELECT seq FROM commits WHERE id = ?", commit)
        return seq

    def name_of(self, node: str) -> str:
        """The name in a node's last commit."""
        return str(self._index.value("SELECT name FROM authors WHERE node = ?", node))

    def last_by(self, node: str) -> Indexed | None:
        seq = self._index.value("SELECT seq FROM authors WHERE node = ?", node)
        return self.at(seq) if seq else None

    def keys(self) -> list[tuple[str, bytes]]:
        """Each author's id and public key."""
        return self._index.execute("SELECT node, key FROM authors ORDER BY node").fetchall()

    def at(self, seq: int) -> Indexed:
        return _decode(self._index.value("SELECT data FROM commits WHERE seq = ?", seq))

    def all(self) -> Iterator[Indexed]:
        return (_decode(data) for (data,) in self._index.execute("SELECT data FROM commits"))

    def starting_with(self, prefix: str) -> list[Indexed]:
        query = "SELECT data FROM commits WHERE id >= ? AND id < ? LIMIT 2"
        return list(map(_decode, self._index.column(query, prefix, prefix + "g")))

    def last_seq(self) -> int:
        return self._index.value("SELECT max(seq) FROM commits") or 0

    def tips(self) -> list[Indexed]:
        """The edit commits that no other follows."""
        query = "SELECT data FROM commits WHERE seq IN (SELECT seq FROM tips)"
        return sorted(map(_decode, self._index.column(query)), key=lambda e: (-e.depth, e.id))

    def add(self, commit: Commit, parents: Sequence[Indexed], first_edit: int) -> Indexed:
        changes = commit.record.changes
        edits = changes if commit.key else ()
        entry = Indexed(
            seq=self.last_seq() + 1,
            id=commit.id,
            tree=commit.tree,
            parents=tuple(parent.seq for parent in parents),
            depth=max((parent.depth for parent in parents), default=0) + 1,
            node=commit.author,
            time=commit.record.time,
            is_apart=commit.record.version == 1 and _was_apart(commit, parents),
            size=len(commit.raw) + sum(edit.size for edit in edits),
            first_edit=first_edit,
            edit_count=len(edits),
        )
        row = (entry.seq, entry.id, encode(entry))
        self._index.execute("INSERT INTO commits VALUES (?, ?, ?)", row)
        if commit.key:
            followed = [e.seq for e in self._edit_commits(parents)]
            self._index.execute(f"DELETE FROM tips WHERE seq IN {EACH}", [listed(followed)])
            self._index.execute("INSERT INTO tips VALUES (?)", [entry.seq])
            author = (entry.node, commit.key, commit.record.name, entry.seq)
            self._index.execute("REPLACE INTO authors VALUES (?, ?, ?, ?)", author)
        return entry

    def drop_followed_tips(self) -> None:
        """Format 1 kept the last commit of notes as a tip even when an attachment followed it."""
        tips = self.tips()
        for tip in tips:
            if not self.missing([tip], (other for other in tips if other is not tip)):
                self._index.execute("DELETE FROM tips WHERE seq = ?", [tip.seq])

    def landmarks(self) -> list[str]:
        """Commits that let a peer work out what we have, even if it knows none of our tips."""
        last = self.last_seq()
        spread = [last + 1 - 2**power for power in range(last.bit_length())]
        query = f"""SELECT id FROM commits WHERE seq IN
            (SELECT seq FROM tips UNION SELECT seq FROM authors UNION SELECT * FROM {EACH})"""
        return self._index.column(query, listed(spread))

    def missing(self, wanted: Iterable[Indexed], had: Iterable[Indexed]) -> list[Indexed]:
        """The ancestors of `wanted` that are no ancestors of `had`, oldest first."""
        is_had = {entry.seq: False for entry in wanted} | {entry.seq: True for entry in had}
        waiting = sorted(-seq for seq in is_had)
        open_ends = sum(not flag for flag in is_had.values())
        found = []
        while open_ends:
            entry = self.at(-heapq.heappop(waiting))
            if not (flag := is_had[entry.seq]):
                found.append(entry)
                open_ends -= 1
            for parent in entry.parents:
                if parent not in is_had:
                    is_had[parent] = flag
                    heapq.heappush(waiting, -parent)
                    open_ends += not flag
                elif flag and not is_had[parent]:
                    is_had[parent] = True
                    open_ends -= 1
        return found[::-1]

    def _edit_commits(self, entries: Sequence[Indexed]) -> list[Indexed]:
        """These commits, with each merge replaced by the edit commits that it joins."""
        waiting, seen, found = list(entries), set(), []
        while waiting:
            if (entry := waiting.pop()).node:
                found.append(entry)
            elif entry.seq not in seen:
                seen.add(entry.seq)
                waiting += map(self.at, entry.parents)
        return found


def _was_apart(commit: Commit, parents: Sequence[Indexed]) -> bool:
    return any(parent.is_apart for parent in parents) or any(
        change.size > (2 * limits.MIB if change.path.endswith(".md") else 64 * limits.KIB)
        for change in commit.record.changes
    )
