"""The tables of erasures, and of the blobs that they name.

A blob is erased while some erasure names it that no edit with that blob descends from. So a
person can save the same bytes again on purpose, and nodes agree whatever the order of arrival.
"""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum

import msgspec

from protocol.commits import Commit, Erased
from vault.store.index import EACH, Index, listed


class Stage(IntEnum):
    HEARD = 0
    MARKED = 1  # notes are committed over, and the blobs count as gone
    DONE = 2  # their bytes are


class Erasures:
    def __init__(self, index: Index) -> None:
        self._index = index
        # These two only spare a save some queries, so a rollback may leave them true.
        self.exist = self.may_be_pending = bool(index.value("SELECT 1 FROM erasures LIMIT 1"))

    def add(self, commit: Commit, seq: int, is_ancestor: Callable[[int], bool]) -> None:
        """Record what a signed commit erases, and what it saves again."""
        index = self._index
        if self.exist:
            query = f"SELECT blob, seq FROM erased WHERE blob IN {EACH}"
            rows = index.execute(query, [listed(change.blob for change in commit.record.changes)])
            again = [row for row in rows.fetchall() if is_ancestor(row[1])]
            index.execute_many("DELETE FROM erased WHERE blob = ? AND seq = ?", again)
        if erased := commit.record.erased:
            self.exist = self.may_be_pending = True
            followed = filter(is_ancestor, index.column("SELECT seq FROM erasures WHERE is_last"))
            index.execute(
                f"UPDATE erasures SET is_last = 0 WHERE seq IN {EACH}", [listed(followed)]
            )
            row = (seq, commit.id, commit.record.erased_path, len(erased), int(Stage.HEARD))
            index.execute("INSERT INTO erasures VALUES (?, ?, ?, ?, ?, 1)", row)
            index.set_fact("erased_on", None)
            self.name(seq, erased)

    def name(self, seq: int, erased: Iterable[Erased]) -> None:
        rows = [(each.blob, seq, each.start, each.length) for each in erased]
        self._index.execute_many("INSERT OR IGNORE INTO erased VALUES (?, ?, ?, ?)", rows)

    def revive(self, blobs: Iterable[str]) -> None:
        """This node is about to commit these, on top of every erasure."""
        if self.exist:
            self._index.execute(f"DELETE FROM erased WHERE blob IN {EACH}", [listed(blobs)])

    def among(self, blobs: Iterable[str]) -> set[str]:
        query = f"SELECT blob FROM erased WHERE blob IN {EACH}"
        return set(self._index.column(query, listed(blobs))) if self.exist else set()

    def is_whole(self, blob: str) -> bool:
        """Whether a blob is erased as a path's past, and not for a text that could be cut out."""
        return bool(self._index.value("SELECT 1 FROM erased WHERE blob = ? AND NOT length", blob))

    def blobs(self) -> set[str]:
        return set(self._index.column("SELECT blob FROM erased"))

    def named_by(self, seqs: Iterable[int]) -> list[Erased]:
        query = f"SELECT blob, start, length FROM erased WHERE seq IN {EACH}"
        return [Erased(*row) for row in self._index.execute(query, [listed(seqs)])]

    def at(self, stage: Stage) -> dict[int, str | None]:
        """The `seq` of each erasure that has come this far here, with its path if it has one."""
        query = "SELECT seq, path FROM erasures WHERE stage = ?"
        return dict(self._index.execute(query, [int(stage)])) if self.may_be_pending else {}

    def advance(self, seqs: Iterable[int], stage: Stage) -> None:
        query = f"UPDATE erasures SET stage = ? WHERE seq IN {EACH}"
        self._index.execute(query, [int(stage), listed(seqs)])

    def count_at(self, seq: int) -> int:
        """How many versions a commit erased."""
        query = "SELECT count FROM erasures WHERE seq = ?"
        return (self._index.value(query, seq) or 0) if self.exist else 0

    def last(self) -> list[str]:
        """The erasures that no other follows. A node that has these has them all."""
        query = "SELECT id FROM erasures WHERE is_last ORDER BY id"
        return self._index.column(query) if self.exist else []

    def ids(self) -> list[str]:
        return self._index.column("SELECT id FROM erasures ORDER BY seq") if self.exist else []

    def done_on(self) -> set[str]:
        """The nodes that are known to have carried out every erasure."""
        return set(msgspec.json.decode((self.exist and self._index.fact("erased_on")) or "[]"))

    def note_done_on(self, nodes: Iterable[str], last: Sequence[str]) -> bool:
        """Take word that these nodes have carried out `last`. Returns whether that is news."""
        if not last or list(last) != self.last() or (done := self.done_on()).issuperset(nodes):
            return False
        self._index.set_fact("erased_on", listed(done.union(nodes)))
        return True
