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
from vault.merge.versions import Past, Unmergeable, Version

_LAST_LINE_BYTES = 64 * limits.KIB


class Endings:
    """The past of such a file, cut down to the trunk's last line and what was appended."""

    def __init__(self, past: Past, trunk: Version, heads: Sequence[Version]) -> None:
        self._past, self.version = past, past.version
        ending, *_ = [self._last_bytes(trunk, head) for head in heads]
        self.cut = trunk.size - len(ending) + ending.rfind(b"\n", 0, -1) + 1

    def operations(self, version: Version) -> None:
        """Every node works them out, as there is nothing to guess."""

    def derived(self, version: Version, operations: Sequence[Span]) -> None:
        """Nor are they worth publishing."""

    def chunks(self, version: Version, start: int = 0) -> Iterator[bytes]:
        return self._past.chunks(version, self.cut + start)

    def _last_bytes(self, trunk: Version, head: Version) -> bytes:
        """The end of the trunk, if it is a text that the head starts with."""
        digest, left, last = hashlib.sha1(object_header("blob", trunk.size)), trunk.size, b""
        for chunk in self._past.chunks(head):
            if b"\0" in (chunk := chunk[:left]):
                raise Unmergeable
            digest.update(chunk)
            last = (last + chunk[-_LAST_LINE_BYTES:])[-_LAST_LINE_BYTES:]
            if not (left := left - len(chunk)):
                break
        if digest.hexdigest() != trunk.blob:
            raise Unmergeable
        return last


def appended(replay: Replay, step: Step) -> Sequence[Span]:
    """A save's operations, if it only appended. It may have added to an unended last line."""
    merged = draft(replay, step.parents, "|")
    before, saved = merged.text(), replay.text(step.version).lines
    kept = common_start(before, saved)
    if before[kept + 1 :] or not b"".join(saved[kept : kept + 1]).startswith(
        b"".join(before[kept:])
    ):
        raise Unmergeable
    found = [Span("keep", kept, 0), Span("new", len(saved) - kept)]
    return in_parents(merged, step.parents, [span for span in found if span.count])
