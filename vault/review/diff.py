"""Compares two versions for a person. Left to itself, difflib takes minutes on repetitive text."""

from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

from vault.merge.diff import diff
from vault.merge.text import Text

_CONTEXT_LINES = 2


class Comparison(SequenceMatcher[bytes]):
    """Difflib's opcodes, from the merge's bounded matching."""

    def __init__(self, old: Sequence[bytes], new: Sequence[bytes]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks, place = [Match(0, 0, 0)], 0
        for span in diff(Text(list(self._old)), Text(list(self._new))):
            if span.kind == "keep" and not span.moved and span.start is not None:
                blocks.append(Match(span.start, place, span.count))
            place += span.count
        return [*blocks, Match(len(self._old), len(self._new), 0)]

    def unified(self) -> Iterator[bytes]:
        for hunk in self.get_grouped_opcodes(_CONTEXT_LINES):
            (_, a, _, b, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
            yield b"@@ -%d,%d +%d,%d @@" % (a + (a < a_end), a_end - a, b + (b < b_end), b_end - b)
            for tag, start, stop, new_start, new_stop in hunk:
                mark = b" " if tag == "equal" else b"-"
                yield from (mark + line for line in self._old[start:stop])
                if tag != "equal":
                    yield from (b"+" + line for line in self._new[new_start:new_stop])
