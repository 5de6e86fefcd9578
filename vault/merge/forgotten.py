"""A node that was put back from a backup saves again what its disk had gained by then."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import compress, count
from typing import TYPE_CHECKING

from vault.merge.tables import Row, Step
from vault.merge.text import HEADING, consecutive, is_blank

if TYPE_CHECKING:
    from vault.merge.replay import Replay

States = dict[bytes | None, Row]  # of one line, by their texts


def share_forgotten(replay: "Replay", step: Step) -> None:
    """Give a step the rows of the edits and blocks that it repeats, or that repeated its own."""
    bits = reversed(f"{step.may_repeat:b}")
    others = list(compress(replay.steps, map("1".__eq__, bits)))
    again = _Again(replay, step, _added(step))
    rows, lines = again.rows, again.lines
    if len(rows) != len(lines):
        return
    states: dict[int, States] = defaultdict(dict)
    for other in others:
        for row in other.wrote.values():
            states[row.line][replay.line(row)] = row
    edits = ((n, states[row.line].get(lines[n])) for n, row in step.wrote.items())
    step.share([(n, row) for n, row in edits if row and row.slot == rows[n].slot])

    def share(index: int, row: Row, other: Step) -> None:
        step.share([(index, row)])
        replay.repeated.setdefault(row.line, step.number)
        step.family, step.rival = step.family | other.family, None

    for other in others:
        for slot, (left, size) in other.blocks.items():
            block = [states[n] if not step.knows(n) else {} for n in range(slot, slot + size)]
            for n, index, new in again.repeats(block, slot, left):
                share(new, row := block[n][lines[index]], other)
                again.after[row.slot] = index + 1

    def is_free(row: Row) -> bool:
        """One line of a guess cannot repeat two saves, unless one of those repeats the other."""
        first = replay.repeated.get(row.line)
        return not step.knows(row.line) and (first is None or bool(step.may_repeat >> first & 1))

    for other in others:  # after two restores, a guess may come before a save that it repeats
        if other.version.guessed and _added(step):
            guess = _Again(replay, other, {n for n in _added(other) if is_free(other.wrote[n])})
            for run in consecutive(_added(step)) if len(guess.rows) == len(guess.lines) else ():
                block = [{lines[n]: rows[n]} for n in run]
                left = rows[run[0] - 1].slot if run[0] else None
                for n, _, new in guess.repeats(block, rows[run[0]].slot, left):
                    share(run[n], guess.rows[new], other)


def _added(step: Step) -> set[int]:
    return {n for n, row in step.wrote.items() if row.line == row.order}


class _Again:
    """A save that may repeat others, and the lines that it added which are not known repeats."""

    def __init__(self, replay: "Replay", save: Step, new: set[int]) -> None:
        self.rows, self.lines = save.rows or [], replay.text(save.version).lines
        self.after: dict[int | None, int] = {None: 0}
        self.after.update(zip((row.slot for row in self.rows), count(1)))
        self._is_guessed, self._new = save.version.guessed, new
        counts = Counter(self.lines)
        said = ((self.lines[n], n) for n in new if n < len(self.lines))
        self._distinct = {line: n for line, n in said if counts[line] == 1 and not is_blank(line)}

    def repeats(
        self, block: list[States], slot: int, left: int | None
    ) -> Iterator[tuple[int, int, int]]:
        """Each line of a block that it repeats, its index here, and the new line that it is."""
        lines, new, after = self.lines, self._new, self.after
        theirs = Counter(line for each in block for line in each)
        anchors = {
            n: self._distinct[line]
            for n, each in enumerate(block)
            for line in each
            if line in self._distinct and theirs[line] == 1
        }
        in_place = [(0, after[left])] if left in after else []  # the weaker sign, so tried last
        pairs = _runs(block, lines, [*anchors.items(), *in_place])
        if new.isdisjoint(pairs.values()):
            return
        said = [n for n, index in anchors.items() if not HEADING.match(lines[index])]
        is_in_place = any(i in (after.get(left), after.get(slot + n - 1)) for n, i in pairs.items())
        # The restored node may have put more lines above it.
        above = range(after.get(left, len(lines)), min(pairs.values()))
        is_near = is_in_place or self._is_guessed or (bool(above) and new.issuperset(above))
        is_whole = is_near and len(pairs) == sum(map(bool, block))
        if len(said) + is_in_place + is_whole < 2:  # one sign alone may be chance
            return
        if not is_whole:
            _cut_next_opening(pairs, lines, min(said))
        for n, index in pairs.items():
            # Of two equal lines, the save's diff may have taken the other for the new one.
            alike = [index] if index in new else [i for i in new if lines[i] == lines[index]]
            if (ours := min(alike, key=lambda i: abs(i - index), default=None)) is not None:
                new.remove(ours)
                yield n, index, ours


def _runs(block: list[States], lines: list[bytes], starts: list[tuple[int, int]]) -> dict[int, int]:
    """The lines of a block that are in `lines`, on either side of these pairs, and where."""
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for start, index in starts:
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
