"""The methods that look after the store: export, check, prune and erase."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from vault.door.frame import Frame
from vault.forget import prune
from vault.forget.eraser import Erasure
from vault.forget.prune import Pruning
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

    # Erasing

    def erase(self, text: bytes | None, path: str = "", *, dry_run: bool = False) -> Erasure:
        """Sign an erasure of a text or, with none, of a path. The next steps carry it out."""
        return self._parts.eraser.erase(text, path, dry_run=dry_run)

    def erasures(self) -> list[str]:
        """The commit of every erasure, in order of arrival."""
        return self._history.erasures.ids()

    def count_unfetched(self) -> int:
        """How many versions are not here, and were not erased: only other members have those."""
        history = self._history
        return len(history.objects.absent(history.versions.blobs()) - history.erasures.blobs())

    def last_erasures(self) -> list[str]:
        return self._history.erasures.last()

    def erased_on(self) -> frozenset[str]:
        """The nodes that are known to have carried out every erasure."""
        return frozenset(self._history.erasures.done_on())

    def hear_erased_on(self, nodes: Iterable[str], last: Sequence[str]) -> bool:
        """Take a peer's word on who has carried out its erasures. Returns whether it is news."""
        others = set(nodes) - {self._parts.eraser.me}
        return self._history.erasures.note_done_on(others, last)
