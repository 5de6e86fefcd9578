"""A version's line table: which line each of its lines is, and who last wrote and placed it.

A line of a save is numbered `step * STEP + index`, where the step is the save's turn in the replay.
That number is the id of a line that it added, of a slot that it filled and of a text that it wrote.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from operator import attrgetter

import msgspec

from protocol.commits import Span
from vault.merge.text import common_start, consecutive
from vault.merge.threeway import newest
from vault.merge.versions import Version

STEP = 2**20
DELETED = STEP - 1  # the index of a line that a save removed
_LINE = attrgetter("line")


class Row(msgspec.Struct, frozen=True, eq=False):
    """One state of one line. Tables that agree on a line hold the very same row."""

    line: int
    slot: int
    order: int  # the line of the save that wrote it
    parents: tuple["Row", ...] = ()
    block: int | None = None  # shared by adjacent lines that one save changed
    is_rewrite: bool = False

    @property
    def step(self) -> int:
        return self.order // STEP

    @property
    def is_deleted(self) -> bool:
        return self.order % STEP == DELETED


@dataclass(eq=False, slots=True)
class Step:
    """A version's turn in the replay. A set of steps is a number, with a bit for each."""

    version: Version
    number: int
    parents: list["Step"]
    seen: int  # itself and its ancestors
    may_repeat: int  # the steps that it has not seen, but whose work its disk may have had

    rows: list[Row] | None = None  # its table, in the order of its blob; old ones are dropped
    deleted: frozenset[Row] = frozenset()
    borrowed: set[int] = field(default_factory=set)  # slots of steps that it has not seen
    family: int = 0  # the creations that its lines go back to
    unfit: int = 0  # the steps that it has seen whose operations say nothing, or do not fit

    wrote: dict[int, Row] = field(default_factory=dict)  # by index
    texts: dict[int, bytes] | None = None  # of the rows that it wrote, once they are needed
    blocks: dict[int, tuple[int | None, int]] = field(default_factory=dict)  # left slot, length
    place: int = 0  # where among the slots its first block was put; it only moves further down
    first_rows: list[Row] = field(default_factory=list)  # of a creation, kept for later ones
    rival: "Step | None" = None  # the creation with which it only shares an opening

    @property
    def order(self) -> int:
        return self.number

    def knows(self, slot: int) -> bool:
        return bool(self.seen >> slot // STEP & 1) or slot in self.borrowed

    def share(self, pairs: Iterable[tuple[int, Row]]) -> None:
        """Take other steps' rows in place of its own at these indexes."""
        assert self.rows is not None
        for index, row in pairs:
            self.rows[index] = row
            del self.wrote[index]
            self.borrowed.update((row.line, row.slot))


def shared_start(steps: Sequence[Step]) -> int:
    return min(common_start(steps[0].rows or (), step.rows or ()) for step in steps)


def differences(steps: Sequence[Step]) -> dict[int, dict[Row, int]]:
    """For each line that these tables disagree on, its rows, each with the steps that passed it.

    A step has passed a row if it has seen it written and holds another.
    """
    if len(steps) < 2:
        return {}
    start = shared_start(steps)
    tables = [step.deleted.union((step.rows or [])[start:]) for step in steps]
    lines: dict[int, dict[Row, int]] = {}
    differing = frozenset.union(*tables) - frozenset.intersection(*tables)
    for row in sorted(differing, key=attrgetter("line", "order")):
        lines.setdefault(row.line, {})[row] = 0
    for step, table in zip(steps, tables, strict=True):
        for row in differing - table:
            lines[row.line][row] += step.seen >> row.step & 1
    return lines


def standing(rows: dict[Row, int]) -> list[Row]:
    """The rows of one line that nothing has replaced, oldest first. Several are concurrent."""
    if len(rows) == 1:  # a line that only some have, as most are
        return list(rows)
    return newest([row for row in rows if not rows[row]] or list(rows), attrgetter("parents"))


def fits(spans: Sequence[Span], parents: Sequence[Step]) -> bool:
    """Whether these take only lines that the parents have, and none of a parent's twice."""
    ends = [0] * len(parents)
    for span in sorted(spans, key=lambda span: span.start or 0):
        if span.start is not None:
            rows = parents[span.parent].rows if span.parent < len(parents) else None
            if not rows or span.start < ends[span.parent] or span.start + span.count > len(rows):
                return False
            ends[span.parent] = span.start + span.count
    return True


def apply(step: Step, spans: Sequence[Span]) -> list[Row]:
    """Make the step's table, from its parents' tables and its operations alone."""
    disputed = differences(step.parents)
    rivalled = {line for line, rivals in disputed.items() if len(rivals) > 1}
    rows: list[Row] = []
    step.rows = rows
    kept: list[tuple[int, int, int | None]] = []  # of the first parent: start, stop, block
    block = None
    for span in spans:
        first, is_rewrite = step.number * STEP + len(rows), span.kind == "rewrite"
        block = (block or first) if is_rewrite or span.kind == "edit" else None
        if span.start is None:
            made = [Row(n, n, n, (), block, is_rewrite) for n in range(first, first + span.count)]
            step.wrote.update(enumerate(made, len(rows)))
            rows += made
            continue
        taken = (step.parents[span.parent].rows or [])[span.start : span.start + span.count]
        rows += taken
        if not span.parent:
            kept.append((span.start, span.start + span.count, block))
        is_changed = bool(block or span.moved)
        is_disputed = map(rivalled.__contains__, map(_LINE, taken)) if rivalled else ()
        for order, row in compress(enumerate(taken, first), taken if is_changed else is_disputed):
            rivals = disputed.get(row.line) or {row: 0}
            parents, slot = tuple(standing(rivals)), max(rival.slot for rival in rivals)
            if is_changed or row not in parents or row.slot != slot:
                new = Row(
                    row.line, order if span.moved else slot, order, parents, block, is_rewrite
                )
                rows[order % STEP] = step.wrote[order % STEP] = new
    present = _each_once(step, rows) if step.parents[1:] else set()
    step.deleted = _deleted(step, kept, disputed, present) if step.parents else frozenset()
    return rows


def _each_once(step: Step, rows: list[Row]) -> set[int]:
    """If two parents' lines have turned out to be one, and the save has both, the second is new."""
    if len(present := set(map(_LINE, rows))) < len(rows):
        first = {row.line: index for index, row in reversed(list(enumerate(rows)))}
        for index, row in enumerate(rows):
            if first[row.line] != index:
                order = step.number * STEP + index
                rows[index] = step.wrote[index] = Row(order, order, order)
    return present


def _deleted(
    step: Step,
    kept: list[tuple[int, int, int | None]],
    disputed: dict[int, dict[Row, int]],
    present: set[int],
) -> frozenset[Row]:
    """The rows of all deleted lines. A line that a save leaves out joins the block above it."""
    first = step.parents[0]
    before, done, above = first.rows or [], 0, None
    gone: dict[int, dict[Row, int]] = {}
    blocks: dict[int, int | None] = {}
    for start, stop, block in [*sorted(kept), (len(before), 0, None)]:
        for row in before[done:start]:
            gone[row.line], blocks[row.line] = {row: 0}, above
        done, above = stop, block
    deleted = []
    for line, rivals in (gone | disputed).items():
        if line not in present:
            last, slot = standing(rivals), max(row.slot for row in rivals)
            new = Row(line, slot, step.number * STEP + DELETED, tuple(last), blocks.get(line))
            deleted.append(last[-1] if all(row.is_deleted for row in last) else new)
    if not (deleted or disputed):
        return first.deleted
    return first.deleted.difference(*disputed.values()).union(deleted)


def new_blocks(step: Step) -> list[range]:
    """Each run of lines that the step added or moved."""
    if not step.number and step.wrote:  # the trunk, which may be long
        return [range(len(step.wrote))]
    return consecutive(index for index, row in step.wrote.items() if row.slot == row.order)
