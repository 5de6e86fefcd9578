"""Compares two texts for a person. Left to itself, difflib takes minutes on repetitive text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import Match, SequenceMatcher
from typing import Literal, NamedTuple

from vault.merge.diff import diff
from vault.merge.text import Text, common_ends

CONTEXT_LINES = 3
_COMPARED_WORDS = 400  # in the part of a line that differs
_MARKED_LINES = 500
_WORD = re.compile(r"[\u0e00-\u0eff\u2e80-\u9fff]|\s+|[^\s\u0e00-\u0eff\u2e80-\u9fff]+")


class Row(NamedTuple):
    """A line to show. For "…", `number` is how many lines are left out there."""

    sign: Literal[" ", "-", "+", "…"]
    number: int
    parts: list[str]  # every second one is marked


class Comparison(SequenceMatcher[bytes]):
    """Difflib's opcodes, from the merge's bounded matching."""

    def __init__(self, old: Sequence[bytes], new: Sequence[bytes]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new
        self._kept = [Match(0, 0, 0)]
        self.became: dict[int, int] = {}  # each old line's number in the new text, if it lives on
        self._moved: set[int] = set()
        place = 0
        for span in diff(Text(list(old)), Text(list(new))):
            if span.start is not None:
                lines = range(span.start, span.start + span.count)
                self.became.update(zip(lines, range(place, place + span.count), strict=True))
                if span.moved:
                    self._moved.update(lines)
                elif span.kind == "keep":
                    self._kept.append(Match(span.start, place, span.count))
            place += span.count

    def get_matching_blocks(self) -> list[Match]:
        return [*self._kept, Match(len(self._old), len(self._new), 0)]

    def changes(self) -> list[tuple[range, range]]:
        """The old lines of each change, and the new."""
        opcodes = self.get_opcodes()
        return [(range(i, j), range(k, m)) for tag, i, j, k, m in opcodes if tag != "equal"]

    def gap(self, number: int) -> int:
        """Where the gap before an old line is in the new text."""
        became = self.became
        for above in range(number - 1, -1, -1):
            if above in became and (
                above not in self._moved or became.get(number) == became[above] + 1
            ):
                return became[above] + 1
        return 0

    def unified(self) -> Iterator[bytes]:
        for hunk in self.get_grouped_opcodes(CONTEXT_LINES):
            (_, a, _, b, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
            yield b"@@ -%d,%d +%d,%d @@" % (a + (a < a_end), a_end - a, b + (b < b_end), b_end - b)
            for tag, start, stop, new_start, new_stop in hunk:
                mark = b" " if tag == "equal" else b"-"
                yield from (mark + line for line in self._old[start:stop])
                if tag != "equal":
                    yield from (b"+" + line for line in self._new[new_start:new_stop])

    def rows(self, context: int, longest: int) -> list[Row]:
        """The new text with each change in place, and `context` lines around each.

        Of one change, only the first `longest` lines of each text are shown.
        """
        old, new, done = self._old, self._new, 0
        rows: list[Row] = []
        edited = [(i, j) for i, j in self.became.items() if old[i] != new[j]][:_MARKED_LINES]
        now, was = {i: new[j] for i, j in edited}, {j: old[i] for i, j in edited}
        for gone, added in self.changes():
            rows += unchanged(new, range(done, added.start), context if rows else 0, context)
            rows += (Row("-", i + 1, marked(old[i], now.get(i))) for i in gone[:longest])
            rows += [Row("…", len(gone) - longest, [])] if gone[longest:] else []
            rows += (Row("+", j + 1, marked(new[j], was.get(j))) for j in added[:longest])
            rows += [Row("…", len(added) - longest, [])] if added[longest:] else []
            done = added.stop
        return rows + unchanged(new, range(done, len(new)), context, 0)


def unchanged(lines: Sequence[bytes], numbers: range, first: int, last: int) -> list[Row]:
    """The first and last few of some lines. One line alone is not worth leaving out."""

    def shown(some: Iterable[int]) -> list[Row]:
        return [Row(" ", number + 1, marked(lines[number], None)) for number in some]

    if (hidden := len(numbers) - first - last) < 2:
        return shown(numbers)
    return [*shown(numbers[:first]), Row("…", hidden, []), *shown(numbers[first + hidden :])]


def marked(line: bytes, other: bytes | None) -> list[str]:
    """A line in parts, of which every second holds words that the other line lacks."""
    text = line.decode(errors="replace")
    if other is None:
        return [text]
    ours, theirs = _WORD.findall(text), _WORD.findall(other.decode(errors="replace"))
    start, end = common_ends(ours, theirs)
    middle, their_middle = ours[start : len(ours) - end], theirs[start : len(theirs) - end]
    parts, done = ["".join(ours[:start])], 0
    if len(middle) + len(their_middle) <= _COMPARED_WORDS:
        for at, _, size in SequenceMatcher(None, middle, their_middle, False).get_matching_blocks():
            if (shared := "".join(middle[at : at + size])).strip():
                parts += ["".join(middle[done:at]), shared]
                done = at + size
    return [*parts, "".join(middle[done:]), "".join(ours[len(ours) - end :])]
