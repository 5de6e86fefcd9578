"""Which line became which. Only the node that saves asks, so any release may guess better."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import count, groupby
from operator import attrgetter
from typing import TypeVar

from protocol.commits import Span, SpanKind
from vault.merge.text import HEADING, Text, common_ends, consecutive, is_blank

_COMPARED_PAIRS = 40_000  # of lines
_ALIKE, _STILL_ALIKE = 0.5, 0.6  # enough to be the same line, and to be no rewrite of it
_WINDOW = 16  # repeated lines that together mark one place
_NAME = re.compile(rb"[\w -]{1,40}:(?=\s|$)")
_MARKERS = re.compile(rb"^[\s>]*(?:(?:[-*+]|\d{1,9}[.)]|#{1,6})\s+)?(?:\[.\]\s+)?")
Key = TypeVar("Key")
Lines = dict[int, bytes]  # some of a text's, by their numbers
Pair = tuple[int, int]  # a line of the new text, and of the old
Fate = tuple[SpanKind, int | None, int, bool]  # as in a Span, but with how far the line has shifted


def diff(before: Text, after: Text) -> list[Span]:
    start, end = _unchanged_ends(before.lines, after.lines)
    old, new = (text.lines[start : len(text.lines) - end] for text in (before, after))
    if before.unended and not after.unended and not end and len(old) == 1 and new:
        glued = new[0].removeprefix(old[0])  # by `>>` onto a last line that had no ending
        old = [] if glued != new[0] and glued[:1].strip() else old
    middle = spans(_Pairing(old, new).fates(), start) if old and new else [Span("new", len(new))]
    whole = [Span("keep", start, 0), *middle, Span("keep", end, len(before.lines) - end)]
    return [span for span in _aligned(whole, after.lines) if span.count]


def _aligned(found: Iterable[Span], lines: list[bytes]) -> list[Span]:
    """Each of several insertions starts where it would if it were the only one."""
    done: list[Span] = []
    stop = 0
    for span in filter(attrgetter("count"), found):
        stop += span.count
        size = done[-1].count if done[1:] and done[-1].kind == "new" else 0
        if not done or not _continues(above := done[-2 if size else -1], span):
            done.append(span)
            continue
        kept, first = above.count + span.count, above.start or 0
        if size:
            new = lines[stop - kept - size : stop] + [b"\0"] * (stop < len(lines))
            start = _unchanged_ends(new[: above.count] + new[above.count + size :], new)[0]
            done[-2:] = (
                Span("keep", start, first),
                done[-1],
                Span("keep", kept - start, first + start),
            )
        else:
            done[-1] = Span("keep", kept, first)
    return done


def _continues(above: Span, below: Span) -> bool:
    """Whether both stayed as they were, with nothing between them."""
    is_kept = above.kind == below.kind == "keep" and not (above.moved or below.moved)
    return is_kept and below.start == (above.start or 0) + above.count


def spans(fates: Iterable[Fate], number: int) -> list[Span]:
    """Join the lines, from this number on, that have one fate."""
    found = []
    for (kind, shift, parent, moved), run in groupby(fates):
        start = None if shift is None else number + shift
        found.append(Span(kind, len(list(run)), start, parent, moved))
        number += found[-1].count
    return found


def rising(pairs: list[Pair]) -> list[Pair]:
    """The longest run of these that is in order on both sides (patience sorting)."""
    if (olds := [old for _, old in pairs]) == sorted(olds):
        return pairs
    tops: list[int] = []
    runs: list[tuple[Pair, int]] = []  # each pair, and the length of the best run before it
    for pair in pairs:
        runs.append((pair, length := bisect(tops, pair[1])))
        tops[length : length + 1] = [pair[1]]
    run: list[Pair] = []
    for pair, length in reversed(runs):
        if length == len(tops) - len(run) - 1:
            run.append(pair)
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
        self._gone, self._added = dict(enumerate(old)), dict(enumerate(new))  # still unpaired
        self._source = {-1: -1, len(new): len(old)}
        self._moved: set[int] = set()
        self._look = cache(_Look)

    def fates(self) -> Iterator[Fate]:
        self._pair_distinct()
        for find in (_at_the_ends, self._alike, _repeated, _repeated):
            self._pair_in_gaps(find)
        self._pair(_ticked(self._added, self._gone), moved=True)
        self._pair_in_gaps(_by_place)
        kinds, source, moved = self._kinds(), self._source, self._moved
        for j in range(len(self._new)):
            yield kinds.get(j, "keep"), source[j] - j if j in source else None, 0, j in moved

    def _pair(self, pairs: list[Pair], *, moved: bool = False) -> None:
        self._source.update(pairs)
        self._moved.update(dict(pairs) if moved else ())
        for j, i in pairs:
            del self._added[j], self._gone[i]

    def _pair_in_gaps(self, find: Callable[[Lines, Lines], list[Pair]]) -> None:
        """Search the unpaired lines between each two that stayed in place."""
        for gap in consecutive([*self._added, *self._moved]):
            between = range(self._source[gap.start - 1] + 1, self._source[gap.stop])
            added = {j: self._added[j] for j in gap if j in self._added}
            if added and (gone := {i: self._gone[i] for i in between if i in self._gone}):
                self._pair(find(added, gone))

    def _pair_distinct(self) -> None:
        """Headings stay where they can, as it is cards that move between lanes."""
        old, new = self._old, self._new
        pairs = [
            pair for pair in _once_in_each(self._added, self._gone) if not is_blank(new[pair[0]])
        ]
        if rising(pairs) is pairs:
            return self._pair(pairs)
        headings = rising([pair for pair in pairs if HEADING.match(new[pair[0]])])
        here, there = [j for j, _ in headings], [i for _, i in headings]
        self._pair(rising([(j, i) for j, i in pairs if bisect(here, j) == bisect(there, i)]))
        known, became = {b"", *old}, {i: j for j, i in self._source.items()}
        for j, i in pairs:
            # A line that was replaced where it stood may be in a new block by chance.
            in_its_place = new[min(became.get(i - 1, j - 1) + 1, len(new) - 1)]
            if not j or new[j - 1] in known or in_its_place in known:
                while j in self._added and self._added[j] == self._gone.get(i):
                    self._pair([(j, i)], moved=True)
                    j, i = j + 1, i + 1
        return None

    def _alike(self, added: Lines, gone: Lines) -> list[Pair]:
        both = {*added.values()} & {*gone.values()}
        new, old = (
            [
                (n, self._look(line))
                for n, line in some.items()
                if not (line in both or is_blank(line))
            ]
            for some in (added, gone)
        )
        reach = _COMPARED_PAIRS // len(self._old) + 1
        best: dict[int, tuple[float, int]] = {}
        for place, (i, look) in enumerate(old if new else ()):
            middle = place * len(new) // len(old)
            nearby = new[max(middle - reach, 0) : middle + reach]
            likeness, nearest = max((look.likeness(other), -j) for j, other in nearby)
            if likeness >= _ALIKE and likeness > best.get(-nearest, (0, 0))[0]:
                best[-nearest] = likeness, i
        return rising([(j, i) for j, (_, i) in sorted(best.items())])

    def _kinds(self) -> dict[int, SpanKind]:
        """Of the lines that were not kept. New ones are the tail of a rewrite of adjacent lines."""
        old, new = self._old, self._new
        edited = {j: i for j, i in self._source.items() if 0 <= j < len(new) and new[j] != old[i]}
        changed = {i for i in (*self._gone, *edited.values()) if not is_blank(old[i])}
        kinds: dict[int, SpanKind] = dict.fromkeys(self._added, "new")
        for j, i in edited.items():
            is_alike = self._look(old[i]).likeness(self._look(new[j])) >= _STILL_ALIKE
            kinds[j] = "edit" if is_alike or j in self._moved else "rewrite"
            if kinds[j] == "rewrite" and changed & {i - 1, i + 1}:
                for n in count(j + 1):
                    if n not in self._added or is_blank(new[n]) or HEADING.match(new[n]):
                        break
                    kinds[n] = "rewrite"
        return kinds


def _once_in_each(new: dict[int, Key], old: dict[int, Key]) -> list[Pair]:
    here, there = Counter(new.values()), Counter(old.values())
    place = dict(zip(old.values(), old, strict=True))
    return [(j, place[key]) for j, key in new.items() if here[key] == 1 == there.get(key)]


def _at_the_ends(added: Lines, gone: Lines) -> list[Pair]:
    start, end = _unchanged_ends([*gone.values()], [*added.values()])
    new, old = list(added), list(gone)
    return [(new[n], old[n]) for n in (*range(start), *range(-end, 0))]


def _repeated(added: Lines, gone: Lines) -> list[Pair]:
    """Runs of lines that both have. Among very many, only long runs that mark one place."""
    both = {*added.values()} & {*gone.values()}
    added, gone = ({n: line for n, line in some.items() if line in both} for some in (added, gone))
    (new, ours), (old, theirs) = (([*some], [*some.values()]) for some in (added, gone))
    if len(new) * len(old) > _COMPARED_PAIRS:
        here, there = (
            {n: hash(tuple(lines[at : at + _WINDOW])) for at, n in enumerate(numbers)}
            for numbers, lines in ((new, ours), (old, theirs))
        )
        return rising(_once_in_each(here, there)) or _at_the_ends(added, gone)
    runs = SequenceMatcher(None, ours, theirs, False).get_matching_blocks() if both else []
    return [(new[j + n], old[i + n]) for j, i, size in runs for n in range(size)]


def _ticked(added: Lines, gone: Lines) -> list[Pair]:
    """A card that is moved may get a tick, an indent or a date at its end as well."""
    new, old = ({n: _MARKERS.sub(b"", line) for n, line in s.items()} for s in (added, gone))
    cards = [text for text in old.values() if b" " in text]
    for card in cards if len(cards) * len(new) < _COMPARED_PAIRS else ():
        new |= {j: card for j, text in new.items() if text.startswith(card + b" ")}
    return [
        (j, i) for j, i in _once_in_each(new, old) if added[j] != gone[i] and not is_blank(new[j])
    ]


def _by_place(added: Lines, gone: Lines) -> list[Pair]:
    """One for one, until a heading would be paired with another kind of line."""
    pairs = []
    for j, i in zip(*([n for n in some if not is_blank(some[n])] for some in (added, gone))):  # noqa: B905
        if bool(HEADING.match(added[j])) != bool(HEADING.match(gone[i])):
            break
        pairs.append((j, i))
    return pairs


class _Look:
    def __init__(self, line: bytes) -> None:
        self.words = b" ".join(re.sub(rb"--+", b"-", line).replace(b"|", b" | ").split()) + b" "
        text = b"\n\n" + _MARKERS.sub(b"", self.words[:-1])[:512]
        self.trigrams = set(map(hash, zip(text, text[1:], text[2:], strict=False)))
        self.name = name[0] if (name := _NAME.match(line)) else None

    def likeness(self, other: "_Look") -> float:
        """Dice's measure. A line that was only added to, or sets the same key, is alike too."""
        if self.words == other.words:
            return 3
        share = len(self.trigrams & other.trigrams) * 2 / (len(self.trigrams) + len(other.trigrams))
        if other.words.startswith(self.words):
            return 1 + share
        return max(share, _ALIKE + share / 10) if self.name and self.name == other.name else share
