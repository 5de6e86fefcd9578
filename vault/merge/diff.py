"""Which lines of two texts are the same line, and which took another's place."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import msgspec

from vault.merge.text import is_blank, split_lines
from vault.merge.work import Work

Lines = Sequence[bytes]
Pair = tuple[int, int]

_WINDOW = 2048  # lines of each text in one table of common subsequences
_MOST_COMPARISONS = 20_000  # pairs of lines in one hunk that are tried for likeness
_LIKENESS_BYTES = 256
_ALIKE = 50  # percent of trigrams in common
_CONTEXT_BYTES = 256


class Match(msgspec.Struct, frozen=True):
    kept: dict[int, int]  # the place in the new text of each old line that is still there
    moved: set[int]  # the old lines among those that changed their order


def shared_length(a: bytes | Lines, b: bytes | Lines) -> int:
    """The length of the common start, by bisection so that the comparing is done in C."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low


def trim(texts: Sequence[bytes], work: Work) -> tuple[bytes, list[list[bytes]], bytes]:
    """The lines that all texts start with, each one's middle, and the lines that all end with."""
    # Some shared lines stay in the middles, as they tell repeated lines apart.
    shared = shared_length(min(texts), max(texts))
    start = texts[0].rfind(b"\n", 0, max(0, shared - _CONTEXT_BYTES)) + 1
    backwards = [(b"\n" + text[start:])[::-1] for text in texts]
    shared = min(shared_length(min(backwards), max(backwards)), min(map(len, texts)) + 1 - shared)
    tail = max(0, backwards[0].rfind(b"\n", 0, max(0, shared - _CONTEXT_BYTES)))
    work.spend(sum(text.count(b"\n", start, len(text) - tail) for text in texts) // 4)
    middles = [split_lines(text[start : len(text) - tail]) for text in texts]
    return texts[0][:start], middles, texts[0][len(texts[0]) - tail :]


def match(old: Lines, new: Lines, work: Work) -> Match:
    """A line that each text has once is always matched, wherever it went. Others go by context."""
    start = shared_length(old, new)
    kept = {i: i for i in range(start)}
    if start in (len(old), len(new)):
        return Match(kept, set())
    work.spend(len(old) + len(new) - 2 * start)
    places = unique(new, start)
    anchors = [(i, places[line]) for line, i in unique(old, start).items() if line in places]
    in_order = _longest_rising(anchors)
    kept.update(anchors)
    moved = {i for i, _ in set(anchors).difference(in_order)}
    taken = set(kept.values())

    def extend(anchor: int, step: int) -> None:
        i, j = anchor + step, kept[anchor] + step
        while 0 <= i < len(old) and 0 <= j < len(new) and old[i] == new[j]:
            if i in kept or j in taken:
                return
            kept[i] = j
            taken.add(j)
            if anchor in moved:
                moved.add(i)
            i, j = i + step, j + step

    # A block that moved takes its repeated lines along.
    for anchor, _ in anchors if moved else ():
        extend(anchor, 1)
    for (i, j), (i_end, j_end) in pairwise([(start - 1,) * 2, *in_order, (len(old), len(new))]):
        if i_end - i > 1 and j_end - j > 1:
            xs = [x for x in range(i + 1, i_end) if x not in kept]
            ys = [y for y in range(j + 1, j_end) if y not in taken]
            for x, y in _common([old[x] for x in xs], [new[y] for y in ys], work):
                kept[xs[x]] = ys[y]
                taken.add(ys[y])
    for anchor in sorted(moved):
        extend(anchor, -1)
    return Match(kept, moved)


def forget_chance_moves(found: Match, new: Lines, moved: set[int]) -> None:
    """A line right under new text, like `status: open` in a new task, is new even if one went."""
    old_places = set(found.kept.values())
    for i in moved:
        above = found.kept[i] - 1
        if above >= 0 and above not in old_places and not is_blank(new[above]):
            del found.kept[i]


def unique(lines: Lines, start: int = 0) -> dict[bytes, int]:
    """The place of each line that is there only once, and is not blank."""
    counts = Counter(lines[start:])
    numbered = enumerate(lines[start:], start)
    return {line: i for i, line in numbered if counts[line] == 1 and not is_blank(line)}


def _longest_rising(pairs: list[Pair]) -> list[Pair]:
    """The longest run of pairs whose second numbers rise, by patience sorting."""
    seconds = [j for _, j in pairs]
    if seconds == sorted(set(seconds)):
        return pairs
    tops: list[int] = []
    piles = []
    for j in seconds:
        pile = bisect_left(tops, j)
        tops[pile : pile + 1] = [j]
        piles.append(pile)
    rising: list[Pair] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(tops) - len(rising) - 1:
            rising.append(pair)
    return rising[::-1]


def _common(old: Lines, new: Lines, work: Work) -> list[Pair]:
    """The lines that both start with, those that both end with, and a subsequence between."""
    start = shared_length(old, new)
    end = shared_length(old[start:][::-1], new[start:][::-1])
    old_end, new_end = len(old) - end, len(new) - end
    pairs = [(k, k) for k in range(start)] + [(old_end + k, new_end + k) for k in range(end)]
    both = set(old[start:old_end]).intersection(new[start:new_end])
    xs = [x for x in range(start, old_end) if old[x] in both]
    ys = [y for y in range(start, new_end) if new[y] in both]
    found = _subsequence([old[x] for x in xs], [new[y] for y in ys], work)
    return pairs + [(xs[x], ys[y]) for x, y in found]


def _subsequence(old: Lines, new: Lines, work: Work) -> Iterator[Pair]:
    """A common subsequence, the longest if both texts fit one window."""
    i = j = 0
    while i < len(old) and j < len(new):
        a, b = old[i : i + _WINDOW], new[j : j + _WINDOW]
        work.spend(4 * (len(a) + len(b)))
        # A window's later half is matched blind to what follows, so it is done again.
        a_stop = len(a) if i + len(a) == len(old) else _WINDOW // 2
        b_stop = len(b) if j + len(b) == len(new) else _WINDOW // 2
        rows = _table(a, b)
        x = y = 0
        while x < a_stop and y < b_stop:
            if a[x] == b[y]:
                yield i + x, j + y
                x, y = x + 1, y + 1
            elif rows[len(a) - x] >> (len(b) - 1 - y) & 1:
                y += 1
            else:
                x += 1
        i, j = i + x, j + y


def _table(a: Lines, b: Lines) -> list[int]:
    """For each suffix of `a`, bits for the lines of `b`, last first: set if skipping it is free."""
    places: dict[bytes, int] = {}
    for bit, line in enumerate(reversed(b)):
        places[line] = places.get(line, 0) | 1 << bit
    every = (1 << len(b)) - 1
    rows = [every]
    for line in reversed(a):
        hits = rows[-1] & places.get(line, 0)
        rows.append(((rows[-1] + hits) | (rows[-1] - hits)) & every)
    return rows


def hunks(old: Lines, new: Lines, kept: dict[int, int]) -> Iterator[tuple[range, range]]:
    """Each run of old lines that are gone, with the run of new lines that stands in its place."""
    # Blank lines match by chance, so they do not part two hunks.
    blank = set(filter(is_blank, set(old)))
    kept = {i: j for i, j in kept.items() if old[i] not in blank}
    taken = set(kept.values())
    used: set[int] = set()
    for before, after in pairwise([-1, *sorted(kept), len(old)]):
        if after - before == 1 or blank.issuperset(old[before + 1 : after]):
            continue
        start = stop = kept.get(before, -1) + 1
        while stop < len(new) and stop not in taken and stop not in used:
            stop += 1
        if all(map(is_blank, new[start:stop])):
            # The line before may have moved away; the line after tells the place as well.
            start = stop = kept.get(after, len(new))
            while start > 0 and start - 1 not in taken and start - 1 not in used:
                start -= 1
        used.update(range(start, stop))
        yield range(before + 1, after), range(start, stop)


def successors(old: Lines, new: Lines, at_end: bool, work: Work) -> dict[int, range]:
    """The new lines of a hunk that took each old line's place. The rest were inserted."""
    olds = [i for i, line in enumerate(old) if not is_blank(line)]
    news = [j for j, line in enumerate(new) if not is_blank(line)]
    alike: list[Pair] = []
    if 1 < len(olds) * len(news) <= _MOST_COMPARISONS and work.allows_detail():
        work.spend(len(olds) * len(news) + 8 * (len(olds) + len(news)))
        grams = [_trigrams(new[j]) for j in news]
        best_for: dict[int, tuple[int, int]] = {}
        for x, i in enumerate(olds):
            own = _trigrams(old[i])
            scores = [_likeness(own, other) for other in grams]
            best = max(scores)
            y = scores.index(best)
            if best > best_for.get(y, (_ALIKE - 1,))[0]:
                best_for[y] = best, x
        alike = _longest_rising(sorted((x, y) for y, (_, x) in best_for.items()))
    found = {olds[x]: range(news[y], news[y] + 1) for x, y in alike}
    for (x, y), (x_end, y_end) in pairwise([(-1, -1), *alike, (len(olds), len(news))]):
        rewritten = list(zip(olds[x + 1 : x_end], news[y + 1 : y_end], strict=False))
        found.update((i, range(j, j + 1)) for i, j in rewritten)
        # A rewrite that grew is one block, but what follows the note's last line was appended.
        if rewritten and not (at_end and y_end == len(news)):
            i, j = rewritten[-1]
            found[i] = range(j, news[y_end - 1] + 1)
    return found


def are_alike(a: bytes, b: bytes) -> bool:
    return _likeness(_trigrams(a), _trigrams(b)) >= _ALIKE


def _trigrams(line: bytes) -> set[bytes]:
    padded = b"\n\n" + line[:_LIKENESS_BYTES]
    return {padded[i : i + 3] for i in range(len(padded) - 2)}


def _likeness(a: set[bytes], b: set[bytes]) -> int:
    return 200 * len(a & b) // (len(a) + len(b))
