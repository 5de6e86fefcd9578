"""Repeated lines stay with the distinct line that they were saved with.

Between two distinct lines, some lines end the upper one's block and the rest open the lower one's.
A diff cannot tell which, so where the sides put blocks in different orders it miscounts them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse

from vault.merge.diff import Lines
from vault.merge.seams import END, Gap, Layout, agreed
from vault.merge.text import is_blank
from vault.merge.work import Work
from vault.merge.writers import Authors

Runs = dict[Gap, Lines]  # the repeated lines of one text, by their gap


def keep_whole(merged: Lines, texts: Sequence[Lines], authors: Authors, work: Work) -> Lines:
    """Refill the gaps of `merged` where `texts`, the two sides first, only differ by blocks."""
    counts = [Counter(lines) for lines in (merged, *texts)]
    repeated = {line for count in counts for line, number in count.items() if number > 1}
    lines = set(chain(*counts))
    marks = {line for line in lines - repeated if not is_blank(line)}
    if len(marks) == len(lines) or not marks:
        return merged
    work.spend(len(merged) + sum(map(len, texts)))
    result, *sources = (
        {gap: layout.after[gap[0]] for gap in layout.gaps}
        for layout in (Layout(text, marks) for text in (merged, *texts))
    )
    for part, ours, theirs, *bases in _tangles([result, *sources]):
        if part not in (ours, theirs) or not (ours == theirs or ours in bases or theirs in bases):
            result.update(_refilled(part, [ours, theirs, *bases], authors))
    return [line for (upper, _), run in result.items() for line in (upper, *run)][1:]


def _tangles(texts: Sequence[Runs]) -> Iterator[list[Runs]]:
    """Each text's part of every group of gaps that are linked by an upper or a lower line."""
    gaps: dict[tuple[int, bytes], list[tuple[int, Gap]]] = defaultdict(list)
    unsettled = {
        gap for runs in texts for gap, run in runs.items() if texts[0].get(gap) != run
    }.union(texts[0].keys() - texts[1].keys(), texts[0].keys() - texts[2].keys())
    ends = {end for gap in unsettled for end in enumerate(gap)}
    for number, runs in enumerate(texts):
        for gap in runs:
            for end in ends.intersection(enumerate(gap)):
                gaps[end].append((number, gap))
    for first in texts[0]:
        waiting = [(0, first[0])]
        if waiting[0] in gaps:
            parts: list[Runs] = [{} for _ in texts]
            while waiting:
                for number, gap in gaps.pop(waiting.pop(), ()):
                    parts[number][gap] = texts[number][gap]
                    waiting += enumerate(gap)
            yield parts


def _refilled(merged: Runs, texts: Sequence[Runs], authors: Authors) -> Runs:
    """The gaps to change, each as one block's ending and the next one's opening."""
    endings = _endings(texts, authors)
    openings: dict[bytes, list[Lines]] = defaultdict(list)  # the sides' first
    for text in texts:
        for (upper, lower), run in text.items():
            openings[lower].append(run[len(endings[upper]) :])
    if all(found.count(found[0]) == len(found) for found in openings.values()):
        return {gap: [*endings[gap[0]], *openings[gap[1]][0]] for gap in merged}

    # These lines were edited too. A diff is then the better judge, so long as it counted right.
    old: dict[tuple[int, bytes], Counter[bytes]] = defaultdict(Counter)
    for base in texts[2:]:
        for (upper, lower), run in base.items():
            old[0, upper] = _worded([endings[upper]])
            old[1, lower] |= _worded([run[len(endings[upper]) :]])
    live = {end for side in texts[:2] for gap in side for end in enumerate(gap)}
    due = _worded([*texts[0].values(), *texts[1].values()])
    due -= sum((old[end] for end in live), Counter())
    if due - _worded(merged.values()):
        fullest = {lower: max(found[:2], key=len) for lower, found in openings.items()}
        refilled: Runs = {gap: [*endings[gap[0]], *fullest[gap[1]]] for gap in merged}
        if not due - _worded(refilled.values()):
            return refilled
        if len(texts) > 3:  # against one base, only a change that both sides made counts once
            authors.doubt()
    return {}


def _endings(texts: Sequence[Runs], authors: Authors) -> dict[bytes, Lines]:
    """What has followed each upper line since it was saved. One that is known tells the next."""
    below: dict[bytes, list[tuple[bytes, Lines]]] = defaultdict(list)
    above: dict[bytes, list[tuple[bytes, Lines]]] = defaultdict(list)
    for (upper, lower), run in chain(*(text.items() for text in texts)):
        below[upper].append((lower, run))
        above[lower].append((upper, run))
    longest = {upper: agreed([run for _, run in runs]) for upper, runs in below.items()}
    endings = {upper: longest[upper] for upper, _ in above.pop(END, ())}
    known = list(endings)
    last = min(endings.values(), key=len, default=[])
    old = {upper for base in texts[2:] for upper, _ in base}
    for start in sorted(below, key=lambda upper: len(longest[upper])):
        while known:
            size = len(endings[known[-1]])
            for lower, run in below[known.pop()]:
                for upper, other in above.pop(lower, ()):
                    ending = other[: len(other) - len(run) + size]
                    if upper not in endings and [*ending, *run[size:]] == other:
                        endings[upper] = agreed([ending, longest[upper]])
                        known.append(upper)
        if start not in endings:
            saved = authors.saved_under(start) if longest[start] else None
            endings[start] = longest[start] if saved is None else agreed([longest[start], saved])
            if start not in old and len(below[start]) > 1 and saved != endings[start]:
                # A repeat stops within a save, so its last block is taken to end like the note.
                endings[start] = agreed([endings[start], last])
            known.append(start)
    return endings


def _worded(runs: Iterable[Lines]) -> Counter[bytes]:
    return Counter(filterfalse(is_blank, chain(*runs)))
