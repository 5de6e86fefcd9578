"""Spells a batch as commands for `git fast-import`, with the files' bytes from the vault."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from protocol import limits
from protocol.commits import SECOND
from protocol.errors import LoremeshError
from vault.mirror.plan import Batch
from vault.mirror.remote import BUILT
from vault.vault import Save, Vault, Version

T = TypeVar("T")
_SMALL_BYTES, _READ_AT_ONCE = 64 * limits.KIB, 50  # so that no save waits long for its thread


class Call(Protocol):
    """Runs a job on the vault's thread."""

    def __call__(self, job: Callable[[Vault], T], /) -> Awaitable[T]: ...


class Pusher(NamedTuple):
    node: str
    name: str
    mesh: str


async def commands(
    batch: Batch, parent: str | None, pusher: Pusher, call: Call
) -> AsyncIterator[bytes]:
    # Git stores a blob as a change to the one before it, so a note's versions go in a row.
    blobs = {v.blob: v.size for v in sorted(batch.added, key=lambda v: v.path) if v.blob}
    small = [blob for blob, size in blobs.items() if size <= _SMALL_BYTES]
    for start in range(0, len(small), _READ_AT_ONCE):
        found = await call(partial(_read, small[start : start + _READ_AT_ONCE]))
        yield b"".join(b"blob\n" + _data(data) for data in found)
    for blob, size in blobs.items():
        if size > _SMALL_BYTES:
            async for data in _large_blob(blob, size, call):
                yield data

    yield f"reset {BUILT}\n".encode() + (f"from {parent}\n".encode() if parent else b"")
    *earlier, last = batch.commits or [(None, [])]
    for save, changes in earlier:
        yield _commit(save, changes, pusher, "")
    yield _commit(*last, pusher, batch.contents.trailers())
    yield b"done\n"


async def _large_blob(blob: str, size: int, call: Call) -> AsyncIterator[bytes]:
    yield b"blob\ndata %d\n" % size
    chunks, left = await call(partial(Vault.stream, blob=blob)), size
    while (chunk := await asyncio.to_thread(next, chunks, None)) is not None:
        if (left := left - len(chunk)) < 0:  # git would read the rest as commands
            break
        yield chunk
    if left:
        raise LoremeshError(f"The version {blob[:8]} is not of the size that history gives it.")


def _read(blobs: Sequence[str], vault: Vault) -> list[bytes]:
    return [vault.read(blob) for blob in blobs]


def _commit(save: Save | None, changes: Sequence[Version], pusher: Pusher, trailers: str) -> bytes:
    committer = author = _signature(pusher.name, pusher.node, time.time_ns())
    subject = "Bring the mirror up to date"
    if save:
        author = _signature(save.name, save.node, save.time)
        more = f" and {len(changes) - 1} more" if changes[1:] else ""
        subject = f"{'Save' if changes[-1].blob else 'Delete'} {changes[-1].path}{more}"
        trailers = f"Loremesh-Commit: {save.commit}\n{trailers}"
    subject = re.sub(r"[\0-\x1f\x7f-\x9f]", "?", subject)
    lines = [
        f"M 100644 {blob} {_quoted(path)}\n" if blob else f"D {_quoted(path)}\n"
        for path, blob, _ in changes
    ]
    return (
        f"commit {BUILT}\nauthor {author}\ncommitter {committer}\n".encode()
        + _data(f"{subject}\n\n{trailers}".rstrip().encode() + b"\n")
        + "".join([*lines, "\n"]).encode()
    )


def _signature(name: str, node: str, nanoseconds: int) -> str:
    name = re.sub(r"[<>\0-\x1f]", "_", name) or "Loremesh"
    return f"{name} <{node}@loremesh> {nanoseconds // SECOND} +0000"


def _data(data: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(data), data)


def _quoted(path: str) -> str:
    escaped = re.sub(r'["\\\n]', lambda match: f"\\{ord(match[0]):03o}", path)
    return f'"{escaped}"'
