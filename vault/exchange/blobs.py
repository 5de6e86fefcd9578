"""Moves blobs by id: what a node sends in one round, and how the other stores it."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from protocol import limits
from protocol.commits import object_id
from protocol.errors import LoremeshError, PeerError
from protocol.wire import Ask, Part
from vault.exchange.send import Sendable
from vault.history.commits import History
from vault.store.extents import Run
from vault.store.git import Store
from vault.store.large import CHUNK, UNFINISHED, Large, Writer
from vault.store.missing import Need

_ROUND_SECONDS = 1.0  # so that on a slow link, what is needed more soon gets its turn
_PART_BYTES = 128  # about what a part takes besides its data
_UNFLUSHED_BYTES = 32 * limits.MIB  # the most that a crash makes a transfer repeat


class Wanted(NamedTuple):
    blob: str
    size: int
    need: Need
    like: tuple[str, ...] = ()  # versions here that it may share bytes with


class Arrived(NamedTuple):
    small: dict[str, bytes]  # still to be stored
    large: list[str]
    wrong: list[str]  # what came did not have this id


def outgoing(
    history: History, asks: Sequence[Ask], sendable: Sendable
) -> tuple[Iterator[list[Part]], list[str]]:
    """One round's messages, which any thread may read, and the blobs that this node lacks."""
    objects, sizes = history.objects, history.versions.sizes(ask.blob for ask in asks)
    here = sendable(sizes.keys() - objects.absent(sizes))
    room, small, large = limits.ROUND_BYTES, [], []
    for ask in asks:
        if ask.blob in here and sizes[ask.blob] > limits.SMALL_BYTES:
            large.append(ask)
        elif ask.blob in here and room > 0:
            small.append(ask.blob)
            room -= sizes[ask.blob]
    texts = objects.read_many(small)

    def parts() -> Iterator[Part]:
        yield from (Part(blob, data) for blob, data in texts.items())
        for ask in large:
            yield from _parts_of(objects.store, ask)

    return _messages(parts()), [ask.blob for ask in asks if ask.blob not in here]


def _parts_of(store: Store, ask: Ask) -> Iterator[Part]:
    """A large blob from the asked offset, leaving out what the best version it is like has."""
    large, offset = store.large, ask.offset
    if not (layout := large.layout(ask.blob)):
        yield from (Part(ask.blob, chunk) for chunk in store.stream(ask.blob, offset))
        return
    others = {blob: other for blob in ask.like if (other := large.layout(blob))}
    choices = {like: list(layout.runs(offset, other)) for like, other in others.items()}
    choices = choices or {"": [Run(max(layout.size - offset, 0), None)]}
    like = min(choices, key=lambda b: sum(run.length for run in choices[b] if run.source is None))
    for length, source in choices[like]:
        end = offset + length
        if source is not None:
            yield Part(ask.blob, copy=(like, source, length))
        else:
            for start in range(offset, end, CHUNK):
                wanted = min(CHUNK, end - start)
                if len(data := large.read(layout, start, wanted)) < wanted:
                    raise large.condemn(ask.blob)
                yield Part(ask.blob, data)
        offset = end


def _messages(parts: Iterable[Part]) -> Iterator[list[Part]]:
    """Group parts into messages, until the round has had its bytes or its time."""
    message: list[Part] = []
    size = sent = 0
    ends = time.monotonic() + _ROUND_SECONDS
    for part in parts:
        message.append(part)
        size += weight([part])
        if size >= CHUNK:
            yield message
            message, size, sent = [], 0, sent + size
            if sent >= limits.ROUND_BYTES or time.monotonic() > ends:
                return
    if message:
        yield message


def weight(parts: Iterable[Part]) -> int:
    return sum(len(part.data) + _PART_BYTES for part in parts)


class Incoming:
    """Stores what one peer sends, round by round. Use it off the event loop and the vault's thread.

    A blob counts only once all of it has come and has the id that was asked for.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._large = store, store.large
        self._wanted: dict[str, Wanted] = {}
        self._writers: dict[str, Writer] = {}
        self._small: dict[str, bytes] = {}
        self._busy = threading.Lock()  # a cancelled caller closes it while a call still runs

    def begin(self, wanted: Sequence[Wanted]) -> list[Ask]:
        """Start a round. Each blob goes on from what an earlier round, link or run left of it."""
        with self._busy:
            self._wanted, self._small = {want.blob: want for want in wanted}, {}
            self._suspend(self._writers.keys() - self._wanted.keys())
            asks = []
            for blob, size, _, like in wanted:
                if size > limits.SMALL_BYTES and blob not in self._writers:
                    self._writers[blob] = _resumed(self._large, blob, size)
                writer = self._writers.get(blob)
                asks.append(Ask(blob, writer.written if writer else 0, like))
            return asks

    def take(self, parts: Iterable[Part]) -> None:
        with self._busy:
            for part in parts:
                if part.blob not in self._wanted:
                    raise PeerError("it sent a file that was not asked for")
                if writer := self._writers.get(part.blob):
                    self._write(writer, part)
                else:
                    self._small[part.blob] = part.data

    def finish(self) -> Arrived:
        """End a round. Whole large blobs are durable on return."""
        with self._busy:
            small = {b: data for b, data in self._small.items() if object_id("blob", data) == b}
            ended = {b: w for b, w in self._writers.items() if w.written >= w.size}
            right = {blob: writer for blob, writer in ended.items() if writer.blob == blob}
            for blob in ended.keys() - right.keys():
                self._writers.pop(blob).discard()
            self._large.publish(
                [
                    writer
                    for blob, writer in self._writers.items()
                    if blob in right or writer.unpublished >= _UNFLUSHED_BYTES
                ]
            )
            for blob in right:
                self._writers.pop(blob).close()
            wrong = [*(self._small.keys() - small.keys()), *(ended.keys() - right.keys())]
            return Arrived(small, list(right), wrong)

    def is_open(self) -> bool:
        """Whether `close` has anything to do."""
        return bool(self._writers)

    def begun(self) -> str | None:
        """A blob that it has part of."""
        return next((blob for blob, w in list(self._writers.items()) if w.written), None)

    def progress(self) -> int:
        """The bytes that it has of unfinished blobs."""
        return sum(writer.written for writer in list(self._writers.values()))

    def close(self) -> None:
        """Keep what has come, for whoever fetches it next."""
        with self._busy:
            self._wanted = {}
            self._suspend(list(self._writers))

    def _write(self, writer: Writer, part: Part) -> None:
        if not part.copy:
            if len(part.data) > self._store.room():
                self._writers.pop(part.blob).discard()  # or the notes would have no room either
                raise LoremeshError("the disk is full")
            writer.write(part.data)
            return
        like, offset, length = part.copy
        source = writer.source(like) if like in self._wanted[part.blob].like else None
        if not source or offset + length > source.size or writer.written + length > writer.size:
            raise PeerError("it named bytes that this node does not have")
        writer.copy(source, offset, length)

    def _suspend(self, blobs: Iterable[str]) -> None:
        writers = {blob: self._writers.pop(blob) for blob in blobs}
        try:
            self._large.publish(
                [w for blob, w in writers.items() if 0 < w.written < w.size or w.blob == blob]
            )
        finally:
            for writer in writers.values():
                writer.close()


def _resumed(large: Large, blob: str, size: int) -> Writer:
    writer = Writer(large, size, blob)
    if (begun := writer.source(f"{blob}{UNFINISHED}")) and begun.size < size:
        writer.copy(begun, 0, begun.size)
    return writer
