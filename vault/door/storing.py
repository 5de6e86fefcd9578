"""The methods that look after the store: export, check, prune, erase and give up."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from vault.door.frame import Frame
from vault.forget import lost, prune, purge
from vault.forget.eraser import Erasure
from vault.forget.prune import Pruning
from vault.forget.search import Search
from vault.store.failures import GitUnableError
from vault.store.missing import Need
from vault.store.sweep import freeable


class Storing(Frame):
    def export_when_due(self, now: float) -> None:
        self._parts.export.step(now)

    def export_now(self) -> None:
        """Return once stock git can see everything in the store."""
        self._parts.export.finish_now()

    def main(self) -> str | None:
        """The commit that stock git sees as `main`."""
        return self._parts.store.main()

    def damage(self) -> str | None:
        """What git finds wrong with the store. GitUnableError if it could not find out."""
        store = self._parts.store
        if store.room() <= 0:
            raise GitUnableError("the disk is full")
        return store.damage()

    def stored_blobs(self) -> set[str]:
        """The blobs that the store should have."""
        blobs, objects = self._history.versions.blobs(), self._history.objects
        return blobs - objects.staged.keys() - objects.absent(blobs)

    def find_lost(self, blobs: set[str]) -> list[str]:
        """Those of these that the store lacks, or has damaged. Call it on another thread."""
        store = self._parts.store
        for blob in store.damaged_files():
            store.large.condemn(blob)
        outside_git = blobs.difference(blob for blob, _ in store.blobs())
        return [blob for blob in outside_git if not store.large.has(blob)]

    def want_again(self, blobs: Collection[str]) -> None:
        """Get lost blobs back: from a file here that holds one, or else from a peer."""
        parts, history = self._parts, self._history
        files = [file for blob in blobs for file in parts.files.with_blob(blob)]
        with parts.index.transaction():
            history.objects.missing.add(history.versions.sizes(blobs), Need.PAST)
            parts.files.put([replace(file, certain=False) for file in files])
        self.hint(file.spelling for file in files)

    def history_bytes(self) -> int:
        """The room that history takes, with its index. Call it on another thread."""
        return self._parts.store.disk_bytes() + self._parts.index.disk_bytes()

    def prune(self, before: float, positions: prune.Positions, *, dry_run: bool) -> Pruning:
        """Drop old large versions. `free` must follow."""
        pruning = prune.plan(self._history, self._parts.files, before, positions)
        if not dry_run:
            prune.drop(self._history, pruning)
        return pruning

    def freeable(self, pruning: Pruning) -> int:
        """About how many bytes `free` would give. Call it on another thread."""
        return freeable(self._parts.store.large, pruning.recipes)

    def free(self, pruning: Pruning) -> None:
        """Call it on another thread."""
        prune.free(self._parts.store, pruning)

    def is_store_empty(self) -> bool:
        return self._parts.store.is_empty()

    # Bytes that no member has

    def in_doubt(self, awaited: Collection[str]) -> set[str]:
        """The blobs to ask every member about, before giving up on these."""
        return lost.in_doubt(self._history, awaited)

    def lacking(self, blobs: Collection[str]) -> set[str]:
        """Those of history's blobs that this node cannot give, nor commit again, even later."""
        parts, erased = self._parts, self._history.erasures.among(blobs)
        absent = self._history.objects.absent(blobs)
        if parts.author.read_only:  # what an erasure keeps back here never leaves
            here = self._history.versions.sizes(blobs).keys() - absent
            absent |= here - parts.eraser.sendable(here)
        return {blob for blob in absent if blob in erased or not parts.files.with_blob(blob)}

    def give_up(self, blobs: Collection[str]) -> set[str]:
        """Go on without blobs that no peer has. Returns those to fetch before it can go further."""
        parts = self._parts
        return lost.give_up(self._history, parts.author, self.lacking(blobs), parts.eraser.texts())

    # Erasing

    def search_for(self, text: bytes) -> Search:
        """A search of history, to `run` on another thread."""
        return self._parts.eraser.search_for(text)

    def erase(self, search: Search | None, path: str = "", *, dry_run: bool = False) -> Erasure:
        """Sign an erasure of a text or, with none, of a path. The next steps carry it out."""
        return self._parts.eraser.erase(search, path, dry_run=dry_run)

    def earlier_with(self, texts: Collection[bytes]) -> list[Path]:
        """The histories that were set aside and may hold a text. Call it on another thread."""
        return purge.earlier_with(self._parts.store, texts)

    def purge_beside(self, texts: Collection[bytes]) -> None:
        """Take texts that no version has out of the rest of the home. Call it on another thread."""
        purge.purge_beside(self._parts.store, set(), texts, self._parts.eraser.scrub)

    def erasures(self) -> list[str]:
        """The commit of every erasure, in order of arrival."""
        return self._history.erasures.ids()

    def unfetched(self) -> dict[str, int]:
        """The size of each version that is not here, and was not erased."""
        history = self._history
        absent = history.objects.absent(history.versions.blobs())
        return history.objects.missing.among(absent - history.erasures.blobs())

    def drop_again(self, blobs: Collection[str]) -> Pruning:
        """Drop the large versions among these, which came only for a search. `free` must follow."""
        prune.drop(self._history, pruning := prune.of(self._history, self._parts.files, blobs))
        return pruning

    def last_erasures(self) -> list[str]:
        return self._history.erasures.last()

    def erased_on(self) -> frozenset[str]:
        """The nodes that are known to have carried out every erasure."""
        return frozenset(self._history.erasures.done_on())

    def hear_erased_on(self, nodes: Iterable[str], last: Sequence[str]) -> bool:
        """Take a peer's word on who has carried out its erasures. Returns whether it is news."""
        others = set(nodes) - {self._parts.eraser.me}
        return self._history.erasures.note_done_on(others, last)
