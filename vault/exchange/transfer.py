"""A bulk transfer: large blobs one by one, then a pack with the rest."""

import asyncio
import tempfile
from collections.abc import Iterator
from functools import partial

from protocol import limits
from protocol.errors import LoremeshError, PeerError
from vault.exchange.send import PackOrder
from vault.store.git import Store
from vault.store.loose import LOOSE_BYTES, LooseWriter

_UNFLUSHED = 400  # each holds a descriptor; a round of 32 MiB has far fewer


def outgoing(store: Store, order: PackOrder) -> Iterator[tuple[bytes, int]]:
    """Yield each chunk, with the size of the blob that it belongs to, or 0 for the pack."""
    large = store.large_blobs(order.tips, order.had) if order.has_attachments else {}
    for blob, size in large.items():
        yield from ((chunk, size) for chunk in store.stream(blob))
    pack = store.pack(order.tips, order.had, without_large=order.has_attachments)
    yield from ((chunk, 0) for chunk in pack)


class Incoming:
    """Stores a transfer's chunks. Nothing has a ref to them until the commits are checked."""

    def __init__(self, store: Store) -> None:
        self._store, self._pack = store, tempfile.TemporaryFile(dir=store.path)  # noqa: SIM115
        self._blob: LooseWriter | None = None
        self._keeping: list[asyncio.Future[None]] = []
        self._room = store.room()
        self.received = 0

    def take(self, data: bytes, blob_size: int) -> None:
        coming = blob_size if blob_size and not self._blob else len(data)
        if self.received + coming > self._room:
            raise LoremeshError("the disk is full")
        self.received += len(data)
        if not blob_size:
            self._pack.write(data)
            return
        if blob_size < LOOSE_BYTES or sum(not kept.done() for kept in self._keeping) > _UNFLUSHED:
            raise PeerError("it sent too many files outside the pack")
        self._blob = blob = self._blob or self._store.new_blob(blob_size)
        blob.write(data)
        if blob.left < 0:
            raise PeerError("it sent more of a file than it announced")
        if not blob.left:
            self._blob = None
            self._keeping.append(asyncio.get_running_loop().run_in_executor(None, blob.keep))

    async def finish(self) -> None:
        await asyncio.gather(*self._keeping)
        await asyncio.to_thread(self._store_pack)

    def _store_pack(self) -> None:
        self._pack.seek(0)
        self._store.add_pack(iter(partial(self._pack.read, limits.MIB), b""), strict=True)

    def close(self) -> None:
        self._pack.raw.close()
        if self._blob:
            self._blob.close()
        for kept in self._keeping:  # if the transfer failed, nobody waits for these
            kept.add_done_callback(lambda done: done.cancelled() or done.exception())
