"""A node that was put back from a backup saves again what its disk had gained by then."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import count

from vault.merge.tables import Row, Step
from vault.merge.text import HEADING, is_blank

States = dict[bytes | None, Row]  # of one line, by their texts


def share_forgotten(
    step: Step, lines: list[bytes], others: Sequence[Step], text: Callable[[Row], bytes | None]
) -> None:
    """Give a step the rows of those edits and blocks of the others that its `lines` repeat."""
    if len(rows := step.rows or []) != len(lines):
        return
    states: dict[int, States] = defaultdict(dict)
    for other in others:
        for row in other.wrote.values():
            states[row.line][text(row)] = row
    edits = ((n, states[row.line].get(lines[n])) for n, row in step.wrote.items())
    step.share([(n, row) for n, row in edits if row and row.slot == rows[n].slot])

    counts, new = Counter(lines), {n for n, row in step.wrote.items() if row.line == row.order}
    distinct = {lines[n]: n for n in new if counts[lines[n]] == 1 and not is_blank(lines[n])}
    after: dict[int | None, int] = {None: 0} | dict(zip((row.slot for row in rows), count(1)))
    for other in others:
        for slot, (left, size) in other.blocks.items():
            block = [states[n] if not step.knows(n) else {} for n in range(slot, slot + size)]
            theirs = Counter(line for each in block for line in each)
            anchors = {
                n: distinct[line]
                for n, each in enumerate(block)
                for line in each
                if line in distinct and theirs[line] == 1
            }
            pairs = _runs(block, lines, ({0: after[left]} if left in after else {}) | anchors)
            if new.isdisjoint(pairs.values()):
                continue
            said = [n for n, index in anchors.items() if not HEADING.match(lines[index])]
            is_in_place = any(
                i in (after.get(left), after.get(slot + n - 1)) for n, i in pairs.items()
            )
            # The restored node may have put more lines above it.
            above = range(after.get(left, len(lines)), min(pairs.values()))
            is_near = is_in_place or step.version.guessed or (bool(above) and new.issuperset(above))
            is_whole = is_near and len(pairs) == sum(map(bool, block))
            if other.version.guessed and not is_whole:  # the repeat came first, by its clock
                own = {n: i for n, i in pairs.items() if i in new}
                beside = {i + way for i in own.values() for way in (-1, 1)} - {*own.values()}
                if is_whole := new.isdisjoint(beside):
                    pairs = own
            if len(said) + is_in_place + is_whole < 2:  # one sign alone may be chance
                continue
            if not is_whole:
                _cut_next_opening(pairs, lines, min(said))
            for n, index in pairs.items():
                # Of two equal lines, the save's diff may have taken the other for the new one.
                alike = [index] if index in new else [i for i in new if lines[i] == lines[index]]
                if (ours := min(alike, key=lambda i: abs(i - index), default=None)) is not None:
                    new.remove(ours)
                    step.share([(ours, row := block[n][lines[index]])])
                    after[row.slot] = index + 1
            step.family, step.rival = step.family | other.family, None


def _runs(block: list[States], lines: list[bytes], starts: dict[int, int]) -> dict[int, int]:
    """The lines of a block that are in `lines`, on either side of these pairs, and where."""
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for start, index in starts.items():
        for way in (range(start, len(block)), range(start - 1, -1, -1)):
            for n in way:
                i = index + n - start
                if n in pairs or i in taken or not 0 <= i < len(lines) or lines[i] not in block[n]:
                    break
                pairs[n] = i
                taken.add(i)
    return dict(sorted(pairs.items()))


def _cut_next_opening(pairs: dict[int, int], lines: list[bytes], first_said: int) -> None:
    """Entries may open alike. A run that ends as it began has reached two different ones."""
    run = [lines[index] for index in pairs.values()]
    opening = run[: sum(n < first_said for n in pairs)]
    if opening and run[-len(opening) :] == opening and max(pairs.values()) + 1 < len(lines):
        for _ in opening:
            pairs.popitem()
