"""A text too large to merge by line can still be appended to by several nodes."""

import hashlib
from collections.abc import Iterator, Sequence

from protocol import limits
from protocol.commits import Span, object_header
from vault.merge.notes import draft
from vault.merge.recording import in_parents
from vault.merge.replay import Replay
from vault.merge.tables import Step
from vault.merge.text import common_start
from vault.merge.threeway import ancestry
from vault.merge.versions import Merged, Past, Unmergeable, Version

_LAST_LINE_BYTES = 64 * limits.KIB


class Endings:
    """The past of such a file, cut down to the trunk's last line and what was appended."""

    def __init__(self, past: Past, trunk: Version, heads: Sequence[Version]) -> None:
        self._past, self.version = past, past.version
        ending, *_ = [_last_bytes(past, trunk, head) for head in heads]
        self.cut = trunk.size - len(ending) + ending.rfind(b"\n", 0, -1) + 1

    def operations(self, version: Version) -> None:
        """Every node works them out, as there is nothing to guess."""

    def derived(self, version: Version, operations: Sequence[Span]) -> None:
        """Nor are they worth publishing."""

    def chunks(self, version: Version, start: int = 0) -> Iterator[bytes]:
        return self._past.chunks(version, self.cut + start)


def _last_bytes(past: Past, base: Version, head: Version) -> bytes:
    """The end of an earlier version, if it is a text that the head starts with."""
    digest, left, last = hashlib.sha1(object_header("blob", base.size)), base.size, b""
    for chunk in past.chunks(head):
        if b"\0" in (chunk := chunk[:left]):
            raise Unmergeable
        digest.update(chunk)
        last = (last + chunk[-_LAST_LINE_BYTES:])[-_LAST_LINE_BYTES:]
        if not (left := left - len(chunk)):
            break
    if digest.hexdigest() != base.blob:
        raise Unmergeable
    return last


def added_to(first: Version, others: Sequence[Version], past: Past) -> Merged:
    """One head, whatever it changed, and then the lines that each other one only appended.

    It reads the heads alone, so it needs no version that was erased or lost.
    """
    merged, tails = [first], list[bytes]()
    for head in others:
        bases = ancestry(merged, head, lambda version: map(past.version, version.parents))[0]
        if len(bases) != 1 or head.size - bases[0].size > limits.APPENDED_BYTES:
            raise Unmergeable
        is_unended = not _last_bytes(past, bases[0], head).endswith(b"\n")
        tail = b"".join(past.chunks(head, bases[0].size))
        if b"\0" in tail or (is_unended and tail and not tail.startswith((b"\n", b"\r\n"))):
            raise Unmergeable
        merged.append(head)
        tails.append(tail.partition(b"\n")[2] if is_unended else tail)
    last, data = b"\n", b""
    for chunk in past.chunks(first):
        if b"\0" in chunk:
            raise Unmergeable
        last = chunk[-1:] or last
    for tail in filter(None, tails):
        ending = b"\r\n" if b"\r\n" in tail else b"\n"
        data, last = data + ending * (last != b"\n") + tail, tail[-1:]
    if first.size + len(data) > limits.FILE_BYTES:
        raise Unmergeable
    return Merged(first, first.size, data)


def appended(replay: Replay, step: Step) -> Sequence[Span]:
    """A save's operations, if it only appended. It may have added to an unended last line."""
    merged = draft(replay, step.parents)
    before, saved = merged.text(), replay.text(step.version).lines
    kept = common_start(before, saved)
    if before[kept + 1 :] or not b"".join(saved[kept : kept + 1]).startswith(
        b"".join(before[kept:])
    ):
        raise Unmergeable
    found = [Span("keep", kept, 0), Span("new", len(saved) - kept)]
    return in_parents(merged, step.parents, [span for span in found if span.count])
