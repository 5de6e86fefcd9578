"""A text too large to merge by line can still be appended to by several nodes."""

import hashlib
from collections.abc import Iterator, Sequence

from protocol import limits
from protocol.commits import Span, object_header
from vault.merge.notes import in_parents, merge_lines
from vault.merge.replay import Replay
from vault.merge.tables import Step
from vault.merge.versions import Past, Unmergeable, Version

_LAST_LINE_BYTES = 64 * limits.KIB


class Endings:
    """The past of such a file, cut down to the trunk's last line and what was appended."""

    def __init__(self, past: Past, trunk: Version, heads: Sequence[Version]) -> None:
        self._past, self.version = past, past.version
        ending = [self._last_bytes(trunk, head) for head in heads][0]  # noqa: RUF015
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
    saved = replay.text(step.version)
    lines = [line for line in merge_lines(replay, step.parents, "|")[0] if line.text is not None]
    before = [line.text or b"" for line in lines]
    if before[:-1] != saved.lines[: len(before)][:-1] or len(saved.lines) < len(before):
        raise Unmergeable
    if before and not saved.lines[len(before) - 1].startswith(before[-1]):
        raise Unmergeable
    kept = len(before) - (before[-1:] != saved.lines[len(before) - 1 : len(before)])
    found = [Span("keep", kept, 0), Span("new", len(saved.lines) - kept)]
    return in_parents(replay, step.parents, lines, [span for span in found if span.count])
