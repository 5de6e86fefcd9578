"""Replays the operations since the trunk, in order, to give each head its line table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from operator import or_
from typing import Any

from protocol import limits
from protocol.commits import Span
from vault.merge import templates
from vault.merge.forgotten import share_forgotten
from vault.merge.tables import STEP, Row, Step, apply, fits, new_blocks
from vault.merge.text import Text, parse
from vault.merge.versions import MissingBlob, Order, Past, Unmergeable, Version, read

_TABLES_KEPT, _TEXTS_KEPT = 64, 12
Derive = Callable[["Replay", Step], Sequence[Span]]


class Replay:
    """It is kept between merges, and only plays the saves that are new to it."""

    def __init__(
        self, path: str, trunk: Version | None, past: Past, derive: Derive, largest: int
    ) -> None:
        self.path, self.trunk, self.past, self._derive = path, trunk, past, derive
        self._largest = largest
        self.text = lru_cache(_TEXTS_KEPT)(self._text)
        self.steps: list[Step] = []
        self.slots: list[int] = []  # every place that a line has had, in the note's order
        self.creations: list[Step] = []
        self.repeated: dict[int, int] = {}  # the first step that shared each line after a restore
        self.bases: dict[Any, Any] = {}  # merged ancestors, of lines and of frontmatter
        self._by_id: dict[int, Step] = {}
        self._guesses: dict[int, int] = {}  # the most on any way from the trunk to each version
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
        self.repeated = {line: first for line, first in self.repeated.items() if first < start}
        last_use = {parent: step.number for step in self.steps[start:] for parent in step.parents}
        last_use |= dict.fromkeys(wanted, len(self.steps))
        recorded = {step: self.past.operations(step.version) for step in self.steps[start:]}
        self._require(step.version for step, spans in recorded.items() if spans is None)
        for step, spans in recorded.items():
            self._play(step, spans)
            aged = step.number - _TABLES_KEPT
            for old in (*step.parents, self.steps[max(aged, 0)]):
                is_unused = old.number <= aged and last_use.get(old, 0) <= step.number
                if is_unused and not old.version.guessed:  # any later save may be in a guess
                    old.rows, old.deleted = None, frozenset()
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
        for version in sorted(new.values(), key=lambda version: version.order):
            before = map(self._guesses.__getitem__, self._parents(version))
            self._guesses[version.id] = max(before, default=0) + version.guessed
        start = _lowest(~reached)
        earliest = min(map(self._turn, new.values()), default=None)
        while start and earliest and earliest < self._turn(self.steps[start - 1].version):
            start -= 1
        for step in self.steps[start:]:
            del self._by_id[step.version.id]
            for mark in _marks(step.version):
                self._alike[mark] ^= 1 << step.number
            if reached >> step.number & 1:
                new[step.version.id] = step.version
        del self.steps[start:]
        for version in sorted(new.values(), key=self._turn):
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

    def _turn(self, version: Version) -> tuple[int, Order]:
        """A guess comes after the saves that it may repeat, whatever the clocks say."""
        return self._guesses[version.id], version.order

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
            templates.share(self, step, rows)
            self.creations.append(step)
        if step.may_repeat and step.wrote:
            with suppress(Unmergeable):  # an erased version repeats nothing
                share_forgotten(self, step)
        for block in new_blocks(step):
            self._place(step, rows, block)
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

    def _place(self, step: Step, rows: list[Row], block: range) -> None:
        """Put a block after the line before it, and after what others put there concurrently.

        This is the order of a Fugue tree, for saves that are played oldest first.
        """
        left, first = rows[block[0] - 1].slot if block[0] else None, rows[block[0]].slot
        place = 0 if left is None else self._find(left, block[0] - 1) + 1
        passed: set[int | None] = {left}
        while place < len(self.slots) and not step.knows(slot := self.slots[place]):
            its_left = self.steps[slot // STEP].blocks.get(slot, (slot - 1, 0))[0]
            if its_left not in passed:
                break
            with suppress(Unmergeable):  # an erased version repeats nothing
                if its_left == left and self._share_block(step, block, place):
                    return
            passed.add(slot)
            place += 1
        step.place = step.place if step.blocks else place
        step.blocks[first] = left, len(block)
        self.slots[place:place] = range(first, first + len(block))

    def _share_block(self, step: Step, block: range, place: int) -> bool:
        """The very same new lines, which others put here in whole blocks, count once."""
        slots = self.slots[place : place + len(block)]
        writers = [self.steps[slot // STEP] for slot in slots]
        whole = sum(w.blocks.get(slot, (0, 0))[1] for w, slot in zip(writers, slots, strict=True))
        if not whole == len(slots) == len(block) or any(map(step.knows, slots)):
            return False
        theirs = [w.wrote[slot % STEP] for w, slot in zip(writers, slots, strict=True)]
        for ours, row in zip(map(step.wrote.__getitem__, block), theirs, strict=True):
            if ours.parents or row.parents or self.line(ours) != self.line(row):
                return False
        step.share(zip(block, theirs, strict=True))
        return True

    def _find(self, slot: int, index: int) -> int:
        try:  # it is seldom earlier, and a long note is not searched from its start for each append
            return self.slots.index(slot, max(index, self.steps[slot // STEP].place))
        except ValueError:
            return self.slots.index(slot)


def _marks(version: Version) -> list[str]:
    """Concurrent saves of one node, or with the same bytes, show that a backup was put back."""
    return [version.node, version.blob, *["guessed"] * version.guessed]


def _lowest(steps: int) -> int:
    return (steps & -steps).bit_length() - 1
