"""Decides each line that the heads' tables disagree on, and puts the lines in order."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from operator import attrgetter

import msgspec

from vault.merge import cells, frontmatter
from vault.merge.replay import Replay
from vault.merge.tables import STEP, Row, Step, differences, shared_start, standing
from vault.merge.threeway import Contest, ThreeWay
from vault.merge.versions import Clash, Side, Unmergeable
from vault.merge.words import merge_line

_UNKNOWN = b"\0"  # unlike any line, so both sides count as having changed all of it


class Line(msgspec.Struct, eq=False):
    text: bytes | None  # None if it is deleted
    row: Row | None  # the head's row that it comes from
    slot: int = -1
    clashes: tuple[Clash, ...] = ()


class Draft:
    """The merge of heads that have lines in common, while it is being made."""

    def __init__(self, replay: Replay, heads: Sequence[Step], is_alone: bool) -> None:
        self.replay, self.heads = replay, sorted(heads, key=attrgetter("number"))
        self.texts = [replay.text(head.version) for head in self.heads]
        self.tables = [head.rows or [] for head in self.heads]
        self.fronts = [frontmatter.split(text.lines) for text in self.texts]
        self.cell = cells.separator(replay.path, self.texts[-1].lines)
        self.clashes: list[Clash] = []  # those that belong to no line

        # The lines that all heads start with need no work, and are left out of all that follows.
        quiet = shared_start(heads) if is_alone else 0
        self.quiet = quiet = quiet if quiet > max(map(frontmatter.length, self.fronts)) else 0
        self.text_of: dict[Row, bytes] = {}
        for rows, text in zip(self.tables, self.texts, strict=True):
            said = self.texts[0].lines[:quiet]
            said += map(self.text_of.setdefault, rows[quiet:], text.lines[quiet:])
            if said != text.lines or len(rows) != len(said):
                raise Unmergeable  # the operations do not describe the blob

        self._rivals: list[Row] = []  # of the line that is being decided
        self._merge = ThreeWay(
            parents=attrgetter("parents"),
            version=lambda row: replay.steps[row.step].version,
            value=self._text,
            combine=partial(merge_line, cell=self.cell, header=self._header),
            bases=replay.bases,
        ).merge
        self.disputed = differences(heads)
        rows = self.tables[0][quiet:]
        self.by_id = {row.line: Line(self.text_of[row], row, row.slot) for row in rows}
        self._decide_lines()
        by_slot = {line.slot: line for line in self.by_id.values()}
        self.lines = list(filter(None, map(by_slot.get, replay.slots)))  # deleted ones too

    def present(self) -> list[Line]:
        return [line for line in self.lines if line.text is not None]

    def text(self) -> list[bytes]:
        return self.texts[0].lines[: self.quiet] + [line.text or b"" for line in self.present()]

    def side(self, row: Row, text: bytes | None) -> Side:
        return Side(self.replay.steps[row.step].version, () if text is None else (text,))

    def _text(self, row: Row) -> bytes | None:
        try:
            return self.text_of[row] if row in self.text_of else self.replay.line(row)
        except Unmergeable:  # its version was erased or lost, which must cost only this line
            return _UNKNOWN

    def _header(self, text: bytes) -> bytes:
        """The header that this state of the line was written under, or else one as wide."""
        rows, width = list(self._rivals), len(cells.columns(text, self.cell))
        while rows:
            rows.sort(key=lambda row: (self._text(row) == text, row.order))
            if len(cells.columns(self._text(row := rows.pop()) or b"", self.cell)) == width:
                lines = self.replay.text(self.replay.steps[row.step].version).lines
                return cells.header(lines, row.order % STEP, self.cell)
            rows += (parent for parent in row.parents if parent not in rows)
        return b""

    def _decide_lines(self) -> None:
        """Line by line, except that a block which both rewrote goes to one of them whole."""
        contested: Counter[int | None] = Counter()
        lost_to: dict[int | None, Row] = {}  # by block
        for line, rows in self.disputed.items():
            if len(rows) == 1 and (only := next(iter(rows))) in self.text_of:  # it was only added
                self.by_id[line] = Line(self.text_of[only], only, only.slot)
                continue
            rivals = standing(rows)
            lost_to.update((c.loser.block, c.winner) for c in self._decide(line, rivals))
            contested.update(row.block for row in rivals if rivals[1:])
        lost = {block for block in lost_to if block and contested[block] > 1}
        for line, rows in self.disputed.items() if lost else ():
            row = self.by_id[line].row
            if row and row.is_rewrite and row.block in lost and not self.by_id[line].clashes:
                self._decide(line, standing({other: rows[other] for other in rows.keys() - {row}}))
                winner = self.side(lost_to[row.block], self.by_id[line].text)
                clash = Clash("overlap", (self.side(row, self.text_of[row]), winner))
                self.by_id[line].clashes += (clash,)

    def _decide(self, line: int, rivals: list[Row]) -> list[Contest[Row]]:
        self._rivals = rivals
        text, contests = self._merge(rivals) if rivals else (None, [])
        live = (row for row in reversed(rivals) if row in self.text_of)
        row = max(live, key=lambda row: self.text_of[row] == text, default=None)
        clashes = tuple(
            Clash("overlap", (self.side(c.loser, c.lost), self.side(c.winner, c.won)))
            for c in contests
        )
        self.by_id[line] = Line(text, row, max(row.slot for row in self.disputed[line]), clashes)
        return contests
