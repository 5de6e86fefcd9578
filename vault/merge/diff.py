"""Which line became which. Only the node that saves asks, so any release may guess better."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from protocol.commits import Span, SpanKind
from vault.merge.text import HEADING, Text, common_ends, is_blank

_COMPARED_PAIRS = 40_000  # of changed lines, for likeness
_ALIKE, _STILL_ALIKE = 0.5, 0.6  # enough to be the same line, and to be no rewrite of it
_STEPS = 500_000  # in the search for repeated lines
_NAME = re.compile(rb"[\w -]{1,40}:(?=\s|$)")
_MARKERS = re.compile(rb"^[\s>]*(?:(?:[-*+]|\d{1,9}[.)]|#{1,6})\s+)?(?:\[.\]\s+)?")
Pair = tuple[int, int]  # a line of the new text, and of the old
Fate = tuple[SpanKind, int | None, int, bool]  # of one line, as in a Span


def diff(before: Text, after: Text) -> list[Span]:
    start, end = _unchanged_ends(before.lines, after.lines)
    old, new = (text.lines[start : len(text.lines) - end] for text in (before, after))
    if before.unended and not after.unended and not end and len(old) == 1 and new:
        glued = new[0].removeprefix(old[0])  # by `>>` onto a last line that had no ending
        old = [] if glued != new[0] and glued[:1].strip() else old
    middle = [Span("new", len(new))]
    if old and new:
        fates = _Pairing(old, new).fates()
        middle = spans((kind, i if i is None else start + i, 0, moved) for kind, i, moved in fates)
    whole = [Span("keep", start, 0), *middle, Span("keep", end, len(before.lines) - end)]
    return [span for span in whole if span.count]


def spans(fates: Iterable[Fate]) -> list[Span]:
    """Join the lines that follow one another."""
    runs: list[tuple[Fate, list[Fate]]] = []
    expected = None
    for fate in fates:
        if fate != expected:
            runs.append((fate, []))
        runs[-1][1].append(fate)
        kind, source, parent, moved = fate
        expected = kind, None if source is None else source + 1, parent, moved
    return [Span(kind, len(run), *rest) for (kind, *rest), run in runs]  # type: ignore[arg-type]


def rising(pairs: Sequence[Pair]) -> list[Pair]:
    """The longest run of these that is in order on both sides (patience sorting)."""
    tops: list[int] = []
    piles: list[list[int]] = []
    for index, (_, old) in enumerate(pairs):
        if (pile := bisect(tops, old)) == len(tops):
            tops.append(old)
            piles.append([])
        tops[pile] = old
        piles[pile].append(index)
    run, limit = [], len(pairs)
    for pile_of in reversed(piles):
        limit = pile_of[bisect(pile_of, limit) - 1]
        run.append(pairs[limit])
    return run[::-1]


def _unchanged_ends(old: Sequence[bytes], new: Sequence[bytes]) -> tuple[int, int]:
    """A block that could have come or gone at several places is taken to start at its heading."""
    start, end = common_ends(old, new)
    longer, size = max(old, new, key=len), abs(len(old) - len(new))
    if size and end and start + end + size == len(longer):
        for earlier in range(start, max(start - size, -1), -1):
            if earlier < start and longer[earlier] != longer[earlier + size]:
                break
            if HEADING.match(longer[earlier]):
                return earlier, end + start - earlier
    return start, end


class _Pairing:
    """From the surest sign to the weakest: a distinct line, likeness, a repeated line, place."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        self._old, self._new = old, new
        self._source: dict[int, int] = {}
        self._taken: set[int] = set()
        self._moved: set[int] = set()
        self._rewritten: set[int] = set()
        self._steps = _STEPS

    def fates(self) -> Iterator[tuple[SpanKind, int | None, bool]]:
        self._pair_distinct()
        for pair in (self._pair_ends, self._pair_alike, self._pair_repeated):
            for added, gone in self._gaps():
                pair(added, gone)
        self._pair_moved_and_ticked()
        for added, gone in self._gaps():
            self._pair_by_place(added, gone)
        self._find_tails()
        for j, line in enumerate(self._new):
            if (i := self._source.get(j)) is None or j in self._rewritten:
                yield "rewrite" if j in self._rewritten else "new", i, False
            else:
                yield "keep" if line == self._old[i] else "edit", i, j in self._moved

    def _pair(self, pairs: Iterable[Pair], *, moved: bool = False) -> None:
        for j, i in pairs:
            self._source[j] = i
            self._taken.add(i)
            if moved:
                self._moved.add(j)

    def _gaps(self) -> list[tuple[list[int], list[int]]]:
        """The unpaired lines between each two that stayed in place, where both texts have some."""
        stayed = sorted(pair for pair in self._source.items() if pair[0] not in self._moved)
        gaps = []
        for (x, i), (y, j) in pairwise([(-1, -1), *stayed, (len(self._new), len(self._old))]):
            if y - x > 1 and j - i > 1:
                added = [n for n in range(x + 1, y) if n not in self._source]
                gaps.append((added, [n for n in range(i + 1, j) if n not in self._taken]))
        return [(added, gone) for added, gone in gaps if added and gone]

    def _pair_distinct(self) -> None:
        """Headings stay where they can, as it is cards that move between lanes."""
        old, new = self._old, self._new
        pairs = _once_in_each(dict(enumerate(new)), dict(enumerate(old)))
        headings = rising([pair for pair in pairs if HEADING.match(new[pair[0]])])
        here, there = [j for j, _ in headings], [i for _, i in headings]
        self._pair(rising([(j, i) for j, i in pairs if bisect(here, j) == bisect(there, i)]))
        known, became = {b"", *old}, {-1: -1} | {i: j for j, i in self._source.items()}
        for j, i in [pair for pair in pairs if pair[0] not in self._source]:
            # A line that was replaced where it stood may be in a new block by chance.
            in_its_place = new[min(became.get(i - 1, j - 1) + 1, len(new) - 1)]
            if not j or new[j - 1] in known or in_its_place in known:
                self._pair([(j, i)], moved=True)
        for j in sorted(self._moved):
            i = self._source[j]
            while self._is_free(j := j + 1, i := i + 1) and new[j] == old[i]:
                self._pair([(j, i)], moved=True)

    def _is_free(self, j: int, i: int) -> bool:
        inside = j < len(self._new) and i < len(self._old)
        return inside and j not in self._source and i not in self._taken

    def _pair_ends(self, added: list[int], gone: list[int]) -> None:
        start, end = _unchanged_ends([self._old[i] for i in gone], [self._new[j] for j in added])
        self._pair((added[n], gone[n]) for n in (*range(start), *range(-end, 0)))

    def _pair_alike(self, added: list[int], gone: list[int]) -> None:
        both = {self._new[j] for j in added} & {self._old[i] for i in gone}
        new, old = (
            [
                (n, _Look(lines[n]))
                for n in numbers
                if lines[n] not in both and not is_blank(lines[n])
            ]
            for numbers, lines in ((added, self._new), (gone, self._old))
        )
        reach = _COMPARED_PAIRS // max(len(self._old), 1) + 1
        best: dict[int, tuple[float, int]] = {}
        for place, (i, look) in enumerate(old if new else ()):
            middle = place * len(new) // len(old)
            nearby = new[max(middle - reach, 0) : middle + reach]
            likeness, nearest = max((look.likeness(other), -j) for j, other in nearby)
            if likeness >= _ALIKE and likeness > best.get(-nearest, (0, 0))[0]:
                best[-nearest] = likeness, i
        pairs = rising([(j, i) for j, (_, i) in sorted(best.items())])
        self._pair(pairs)
        self._rewritten.update(j for j, _ in pairs if best[j][0] < _STILL_ALIKE)

    def _pair_repeated(self, added: list[int], gone: list[int]) -> None:
        """A longest common subsequence, by Myers's search, for as long as the steps last."""
        both = {self._new[j] for j in added} & {self._old[i] for i in gone}
        added = [j for j in added if self._new[j] in both]
        gone = [i for i in gone if self._old[i] in both]
        new, old = [self._new[j] for j in added], [self._old[i] for i in gone]
        paths: dict[int, tuple[int, tuple[object, ...]]] = {1: (0, ())}  # by diagonal
        for distance in range(len(old) + len(new) + 1):
            for k in range(-distance, distance + 1, 2):
                down = k == -distance or (k < distance and paths[k - 1][0] < paths[k + 1][0])
                x, trail = paths[k + 1] if down else (paths[k - 1][0] + 1, paths[k - 1][1])
                first = x
                while x < len(old) and x - k < len(new) and old[x] == new[x - k]:
                    x += 1
                paths[k] = x, (trail := (trail, k, first, x) if x > first else trail)
                self._steps -= 1 + x - first
                if x >= len(old) and x - k >= len(new):
                    while trail:
                        trail, k, first, x = trail  # type: ignore[assignment]
                        self._pair((added[n - k], gone[n]) for n in range(first, x))
                    return
                if self._steps < 0:
                    return

    def _pair_moved_and_ticked(self) -> None:
        """A card that is moved may get a tick, an indent or a date at its end as well."""
        new, old = (
            {n: _MARKERS.sub(b"", line) for n, line in enumerate(lines) if n not in paired}
            for lines, paired in ((self._new, self._source), (self._old, self._taken))
        )
        cards = [text for text in old.values() if b" " in text]
        for card in cards if len(cards) * len(new) < _COMPARED_PAIRS else ():
            new |= {j: card for j, text in new.items() if text.startswith(card + b" ")}
        pairs = _once_in_each(new, old)
        self._pair([(j, i) for j, i in pairs if self._new[j] != self._old[i]], moved=True)

    def _pair_by_place(self, added: list[int], gone: list[int]) -> None:
        added = [j for j in added if not is_blank(self._new[j])]
        gone = [i for i in gone if not is_blank(self._old[i])]
        for j, i in zip(added, gone, strict=False):
            if bool(HEADING.match(self._new[j])) != bool(HEADING.match(self._old[i])):
                break
            self._pair([(j, i)])
            self._rewritten.add(j)

    def _find_tails(self) -> None:
        """New lines belong to the rewrite above them, if that was of adjacent lines."""
        unchanged = {i for j, i in self._source.items() if self._new[j] == self._old[i]}
        for j in sorted(self._rewritten):
            i = self._source[j]
            beside = (n for n in (i - 1, i + 1) if 0 <= n < len(self._old) and n not in unchanged)
            if any(not is_blank(self._old[n]) for n in beside):
                while (j := j + 1) < len(self._new) and j not in self._source:
                    if is_blank(self._new[j]) or HEADING.match(self._new[j]):
                        break
                    self._rewritten.add(j)


class _Look:
    def __init__(self, line: bytes) -> None:
        self.words = b" ".join(re.sub(rb"--+", b"-", line).replace(b"|", b" | ").split())
        text = b"\n\n" + _MARKERS.sub(b"", self.words)[:512]
        self.trigrams = set(zip(text, text[1:], text[2:], strict=False))
        self.name = name[0] if (name := _NAME.match(line)) else None

    def likeness(self, other: "_Look") -> float:
        """Dice's measure. A line that was only added to, or sets the same key, is alike too."""
        if self.words == other.words:
            return 3
        share = len(self.trigrams & other.trigrams) * 2 / (len(self.trigrams) + len(other.trigrams))
        if other.words.startswith(self.words + b" "):
            return 1 + share
        return max(share, _ALIKE + share / 10 if self.name and self.name == other.name else 0)


def _once_in_each(new: dict[int, bytes], old: dict[int, bytes]) -> list[Pair]:
    here, there = Counter(new.values()), Counter(old.values())
    place = {line: i for i, line in old.items()}
    distinct = ((j, line) for j, line in new.items() if here[line] == there[line] == 1)
    return [(j, place[line]) for j, line in distinct if not is_blank(line)]
