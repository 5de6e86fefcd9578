"""Tells whether one commit descends from another, at a cost that does not grow with history.

Commits are dealt into a few chains, in each of which every commit descends from the one before.
Each commit keeps how far it reaches along each chain.
"""

from collections.abc import Callable
from functools import partial

import msgspec

from vault.history.graph import Indexed
from vault.store.index import Index, encode

_decode = msgspec.msgpack.Decoder(dict[int, int]).decode


class Ancestry:
    def __init__(self, index: Index) -> None:
        self._index = index

    def add(self, commit: Indexed) -> Callable[[int | None], bool]:
        """Returns a test of whether the commit with some `seq` is an ancestor of this one."""
        value = self._index.value
        reach: dict[int, int] = {}
        for parent in commit.parents:
            for chain, seq in _decode(
                value("SELECT data FROM reach WHERE seq = ?", parent)
            ).items():
                reach[chain] = max(seq, reach.get(chain, 0))
        query = "SELECT max(seq) FROM reach WHERE chain = ?"
        own = next((c for c in sorted(reach) if value(query, c) == reach[c]), commit.seq)
        row = commit.seq, own, encode(reach | {own: commit.seq})
        self._index.execute("REPLACE INTO reach VALUES (?, ?, ?)", row)

        return partial(self._reaches, reach)

    def follows(self, later: int | None, earlier: int | None) -> bool:
        data = self._index.value("SELECT data FROM reach WHERE seq = ?", later)
        return self._reaches(_decode(data), earlier)

    def _reaches(self, reach: dict[int, int], seq: int | None) -> bool:
        chain = self._index.value("SELECT chain FROM reach WHERE seq = ?", seq)
        return seq is not None and seq <= reach.get(chain, 0)

    def clear(self) -> None:
        self._index.execute("DELETE FROM reach")
