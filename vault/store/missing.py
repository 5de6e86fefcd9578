"""The table of blobs that history names and this node lacks, and how soon each is wanted."""

from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum

from protocol.errors import LoremeshError
from vault.store.index import EACH, Index, listed


class Need(IntEnum):
    NONE = 0  # fetched only when someone asks: it was pruned, or is older than this node's join
    PAST = 1  # an old version, fetched last so that history has more than one copy
    HEAD = 2  # it may be current
    MERGE = 3  # a merge waits for it


class MissingBytesError(LoremeshError):
    """History names these blobs, and this node does not have them."""

    def __init__(self, blobs: Collection[str], message: str = "") -> None:
        super().__init__(message or "That version is not on this node.")
        self.blobs = blobs


# `need > 0` is spelled out in each query, so that SQLite uses its partial index.
_IS_HEAD = "EXISTS (SELECT 1 FROM edits JOIN heads USING (id) WHERE edits.blob = missing.blob)"


class Missing:
    def __init__(self, index: Index) -> None:
        self._index = index

    def among(self, blobs: Iterable[str]) -> dict[str, int]:
        """Those of these blobs that are listed, with their sizes."""
        query = f"SELECT blob, size FROM missing WHERE blob IN {EACH}"
        return dict(self._index.execute(query, [listed(blobs)]))

    def row(self, blob: str) -> tuple[int, int] | None:
        """A blob's size and need, if it is listed."""
        query = "SELECT size, need FROM missing WHERE blob = ?"
        row: tuple[int, int] | None = self._index.execute(query, [blob]).fetchone()
        return row

    def add(self, sizes: Mapping[str, int], later: Need) -> None:
        """List blobs. Each is wanted for as long as it is a head's, and then as `later` says."""
        self._index.execute_many(
            f"""INSERT INTO missing VALUES (?1, ?2, {Need.HEAD}, {later}) ON CONFLICT DO UPDATE
                SET size = ?2, need = max(need, {Need.HEAD}), later = max(later, {later})""",
            sizes.items(),
        )

    def give_up(self, sizes: Mapping[str, int]) -> None:
        """List blobs that are to be fetched only when someone asks, or while a head has one."""
        self._index.execute_many(
            f"""INSERT INTO missing VALUES (?, ?, {Need.NONE}, {Need.NONE}) ON CONFLICT DO UPDATE
                SET need = iif({_IS_HEAD}, min(need, {Need.HEAD}), {Need.NONE}),
                    later = {Need.NONE}""",
            sizes.items(),
        )

    def remove(self, blobs: Iterable[str]) -> int:
        query = f"DELETE FROM missing WHERE blob IN {EACH}"
        return self._index.execute(query, [listed(blobs)]).rowcount

    def need_for_merge(self, blob: str) -> None:
        self._index.execute(f"UPDATE missing SET need = {Need.MERGE} WHERE blob = ?", [blob])

    def forget_merges(self) -> None:
        query = f"UPDATE missing SET need = {Need.HEAD} WHERE need > 0 AND need = {Need.MERGE}"
        self._index.execute(query)

    def wanted(self) -> Iterable[tuple[str, int, int]]:
        """Each wanted blob's id, size and need: the most needed first, and then the smallest."""
        self._index.execute(
            f"""UPDATE missing SET need = later
                WHERE need > 0 AND need = {Need.HEAD} AND NOT {_IS_HEAD}"""
        )
        query = "SELECT blob, size, need FROM missing WHERE need > 0 ORDER BY need DESC, size"
        return self._index.execute(query)

    def is_any_wanted(self) -> bool:
        return bool(self._index.value("SELECT 1 FROM missing WHERE need > 0 LIMIT 1"))

    def awaited(self) -> list[str]:
        """The blobs that the vault's present state waits for."""
        query = f"""SELECT blob FROM missing
            WHERE need > 0 AND need >= {Need.HEAD} AND (need = {Need.MERGE} OR {_IS_HEAD})"""
        return self._index.column(query)
