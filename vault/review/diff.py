"""Compares two versions for a person. Left to itself, difflib takes minutes on repetitive text."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import Match, SequenceMatcher

from vault.merge.diff import match
from vault.merge.work import DETAIL_WORK, Unmergeable, Work

_CONTEXT_LINES = 2


class Comparison(SequenceMatcher[bytes]):
    """Difflib's opcodes, from the merge's bounded matching."""

    def __init__(self, old: Sequence[bytes], new: Sequence[bytes]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks = [Match(0, 0, 0)]
        with suppress(Unmergeable):
            found = match(self._old, self._new, Work(DETAIL_WORK))
            for i, j in sorted(found.kept.items()):
                a, b, size = blocks[-1]
                if (i, j) == (a + size, b + size):
                    blocks[-1] = Match(a, b, size + 1)
                elif i not in found.moved and j >= b + size:
                    blocks.append(Match(i, j, 1))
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
