"""Replays the operations since the trunk, in order, to give each head its line table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from operator import or_
from typing import Any

from protocol import limits
from protocol.commits import Span
from vault.merge import repeats
from vault.merge.forgotten import share_forgotten
from vault.merge.tables import STEP, Row, Step, apply, fits, new_blocks
from vault.merge.text import Text, parse
from vault.merge.versions import MissingBlob, Past, Unmergeable, Version, read

_TABLES_KEPT, _TEXTS_KEPT = 64, 12
Derive = Callable[["Replay", Step], Sequence[Span]]


class Replay:
    """It is kept between merges, and only plays the saves that are new to it."""

    def __init__(self, trunk: Version | None, past: Past, derive: Derive, largest: int) -> None:
        self.trunk, self.past, self._derive = trunk, past, derive
        self._largest = largest
        self.text = lru_cache(_TEXTS_KEPT)(self._text)
        self.steps: list[Step] = []
        self.slots: list[int] = []  # every place that a line has had, in the note's order
        self.creations: list[Step] = []
        self.bases: dict[Any, Any] = {}  # merged ancestors, of lines and of frontmatter
        self._by_id: dict[int, Step] = {}
        self._with_table: list[Step] = []
        self._alike: dict[str, int] = defaultdict(int)  # the steps with each mark

    def _text(self, version: Version) -> Text:
        if version.size > self._largest:
            raise Unmergeable
        return parse(read(version, self.past))

    def line(self, row: Row) -> bytes | None:
        if row.is_deleted:
            return None
        if (step := self.steps[row.step]).texts is None:
            lines = self.text(step.version).lines
            step.texts = {index: lines[index] for index in step.wrote if index < len(lines)}
        return step.texts.get(row.order % STEP, b"")

    def reach(self, heads: Sequence[Version]) -> list[Step]:
        """Make the replay that of exactly these heads and their ancestors."""
        start = self._enlist(heads)
        wanted = [self._by_id[head.id] for head in heads]
        needed = [*wanted, *(parent for step in self.steps[start:] for parent in step.parents)]
        if any(step.number < start and step.rows is None for step in needed):
            start = 0
        self.slots = list(filter((start * STEP).__gt__, self.slots))
        self.creations = [step for step in self.creations if step.number < start]
        last_use = {parent: step.number for step in self.steps[start:] for parent in step.parents}
        last_use |= dict.fromkeys(wanted, len(self.steps))
        self._with_table = [step for step in self._with_table if step.number < start]
        recorded = {step: self.past.operations(step.version) for step in self.steps[start:]}
        self._require(step.version for step, spans in recorded.items() if spans is None)
        for step, spans in recorded.items():
            self._play(step, spans)
            self._with_table.append(step)
            if len(self._with_table) > _TABLES_KEPT:
                spare = (old for old in self._with_table if last_use.get(old, 0) <= step.number)
                if oldest := next(spare, None):
                    self._with_table.remove(oldest)
                    oldest.rows, oldest.deleted = None, frozenset()
        return wanted

    def _require(self, versions: Iterable[Version]) -> None:
        """Name all the missing blobs at once, and before any work that would be done again."""
        lacking: list[str] = []
        for version in versions:
            try:
                self.past.chunks(version)
            except MissingBlob as missing:
                lacking += missing.args
        if lacking:
            raise MissingBlob(*lacking)

    def _enlist(self, heads: Sequence[Version]) -> int:
        """Put the steps in order. Returns the first that is not as it was."""
        new: dict[int, Version] = {}
        waiting, reached = [head.id for head in heads], 0
        while waiting:
            if step := self._by_id.get(number := waiting.pop()):
                reached |= step.seen
            elif number not in new:
                new[number] = self.past.version(number)
                waiting += self._parents(new[number])
        start = _lowest(~reached)
        earliest = min((version.order for version in new.values()), default=None)
        while start and earliest and earliest < self.steps[start - 1].version.order:
            start -= 1
        for step in self.steps[start:]:
            del self._by_id[step.version.id]
            for mark in _marks(step.version):
                self._alike[mark] ^= 1 << step.number
            if reached >> step.number & 1:
                new[step.version.id] = step.version
        del self.steps[start:]
        for version in sorted(new.values(), key=lambda version: version.order):
            parents = [self._by_id[parent] for parent in self._parents(version)]
            bit = 1 << len(self.steps)
            seen = reduce(or_, (parent.seen for parent in parents), bit)
            alike = reduce(or_, (self._alike[mark] for mark in (*_marks(version), "guessed")))
            may_repeat = (bit - 1 if version.guessed else alike) & ~seen
            for mark in _marks(version):
                self._alike[mark] |= bit
            self._by_id[version.id] = Step(version, len(self.steps), parents, seen, may_repeat)
            self.steps.append(self._by_id[version.id])
        return start

    def _parents(self, version: Version) -> Sequence[int]:
        return () if version == self.trunk else version.parents

    def _play(self, step: Step, recorded: Sequence[Span] | None) -> None:
        parents = step.parents
        step.wrote, step.texts, step.blocks, step.rival = {}, None, {}, None
        step.borrowed = set().union(*(parent.borrowed for parent in parents))
        step.family = reduce(or_, (parent.family for parent in parents), 0)
        step.unfit = reduce(or_, (parent.unfit for parent in parents), 0)
        rows = apply(step, self._spans(step, recorded))
        if step.version == self.trunk or not (parents or rows):
            step.family = 1
        elif rows and not any(parent.rows or parent.deleted for parent in parents):
            repeats.share_template(self, step, rows)
            self.creations.append(step)
        if step.may_repeat and step.wrote:
            others = [other for other in self.steps if step.may_repeat >> other.number & 1]
            with suppress(Unmergeable):  # an erased version repeats nothing
                share_forgotten(step, self.text(step.version).lines, others, self.line)
        for start, stop in new_blocks(step):
            self._place(step, rows, start, stop)
        step.first_rows = rows if step in self.creations[-1:] else []

    def _spans(self, step: Step, spans: Sequence[Span] | None) -> Sequence[Span]:
        version, parents = step.version, step.parents
        if len(parents) == 1 and parents[0].version.blob == version.blob:
            return [Span("keep", len(parents[0].rows or ()), 0)]
        if not parents and not spans and version.size:
            return [Span("new", len(self.text(version).lines))]
        spans = self._derive(self, step) if spans is None and parents else spans or ()
        count = sum(span.count for span in spans)
        is_possible = bool(version.size) <= count <= min(version.size, limits.MERGE_LINES + 1)
        if is_possible and parents and fits(spans, parents):
            return spans
        step.unfit |= bool(parents) << step.number
        return [Span("new", count * is_possible)]

    def _place(self, step: Step, rows: list[Row], start: int, stop: int) -> None:
        """Put a block after the line before it, and after what others put there concurrently.

        This is the order of a Fugue tree, for saves that are played oldest first.
        """
        left = rows[start - 1].slot if start else None
        place = self.place_after(left, start)
        passed: set[int | None] = {left}
        while place < len(self.slots) and not step.knows(slot := self.slots[place]):
            its_left = self.steps[slot // STEP].blocks.get(slot, (slot - 1, 0))[0]
            if its_left not in passed:
                break
            theirs = self._blocks_at(place, stop - start, step) if its_left == left else []
            with suppress(Unmergeable):  # an erased version repeats nothing
                if theirs and repeats.share_block(self, step, range(start, stop), theirs):
                    return
            passed.add(slot)
            place += 1
        step.blocks[rows[start].slot] = left, stop - start
        self.slots[place:place] = range(rows[start].slot, rows[start].slot + stop - start)

    def _blocks_at(self, place: int, length: int, step: Step) -> list[Row]:
        """The rows first put in the next slots, if those make whole blocks that `step` lacks."""
        rows: list[Row] = []
        while len(rows) < length and place + len(rows) < len(self.slots):
            other = self.steps[(slot := self.slots[place + len(rows)]) // STEP]
            size = other.blocks.get(slot, (None, 0))[1]
            if step.knows(slot) or not 0 < size <= length - len(rows):
                break
            rows += (other.wrote[slot % STEP + offset] for offset in range(size))
        slots = self.slots[place : place + length]
        return rows if len(rows) == length and [row.slot for row in rows] == slots else []

    def place_after(self, slot: int | None, lines_before: int = 0) -> int:
        if slot is None:
            return 0
        try:  # it is seldom earlier, and a long note is not searched from its start for each append
            return self.slots.index(slot, max(lines_before - 1, 0)) + 1
        except ValueError:
            return self.slots.index(slot) + 1


def _marks(version: Version) -> list[str]:
    """Concurrent saves of one node, or with the same bytes, show that a backup was put back."""
    return [version.node, version.blob, *["guessed"] * version.guessed]


def _lowest(steps: int) -> int:
    return (steps & -steps).bit_length() - 1
