"""A line that one side added must still stand under what it stood under there."""

from collections import Counter, defaultdict
from functools import cache
from itertools import groupby, pairwise

from vault.merge import cells, frontmatter, outline
from vault.merge.lines import Draft, Line
from vault.merge.tables import Row, standing
from vault.merge.text import HEADING
from vault.merge.versions import Clash, ClashKind


class Context:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._cell = draft, draft.cell
        self._owners = cache(self._find_owners)
        self._block_sizes = Counter(row.block for rows in draft.disputed.values() for row in rows)

    def keep(self) -> None:
        """Bring back a deleted heading, list a changed one, and follow a block that moved."""
        draft = self._draft
        if all(len(rows) == 1 for rows in draft.disputed.values()):
            return  # lines were only added
        holders: dict[Line, list[tuple[int, int]]] = defaultdict(list)
        for head, rows in enumerate(draft.tables):
            for index, row in enumerate(rows[draft.quiet :], draft.quiet):
                if row.line in draft.disputed and not self._has_moved(row):
                    holders[draft.by_id[row.line]].append((head, index))
        harms = {
            line: [self._harm(*place) for place in places]
            for line, places in holders.items()
            if line.text is not None and len(places) < len(draft.heads)
        }
        for line, found in harms.items():
            if line.row and found[0] and all(found):
                kind, owner = found[0]
                clash = Clash(kind, (draft.side(owner, None), draft.side(line.row, line.text)))
                line.clashes += (clash,)
                self._bring_back(*holders[line][0])
        self._follow_moves()

    def _find_owners(self, head: int) -> list[tuple[int, ...]]:
        lines = self._draft.texts[head].lines
        if self._cell != "|":
            top = lines.index(header) if (header := cells.header(lines, 0, self._cell)) else 0
            return [(top,) if number > top else () for number in range(len(lines))]
        return outline.owners(lines, frontmatter.length(self._draft.fronts[head]))

    def _harm(self, head: int, index: int) -> tuple[ClashKind, Row] | None:
        """What became of this line's owner, and the row that did it."""
        draft, owners = self._draft, self._owners(head)[index]
        for number in owners:
            owner, was = draft.tables[head][number], draft.texts[head].lines[number]
            if owner.line not in draft.disputed or (merged := draft.by_id[owner.line]).text == was:
                continue
            change = [row for row in standing(draft.disputed[owner.line]) if row is not owner]
            last = (change or [owner])[-1]
            if merged.text is None or (HEADING.match(was) and self._is_in_a_new_block(last)):
                return "edit-delete", last
            is_header = self._cell != "|" or owners == (number, number + 1)
            if is_header and cells.has_other_columns(was, merged.text, self._cell):
                return "overlap", last
        return None

    def _is_in_a_new_block(self, row: Row) -> bool:
        """A heading that was rewritten with the lines below it opens another section."""
        return row.is_rewrite and self._block_sizes[row.block] > 1

    def _bring_back(self, head: int, index: int) -> None:
        draft, waiting = self._draft, list(self._owners(head)[index])
        while waiting:
            row = draft.tables[head][number := waiting.pop()]
            if (line := draft.by_id.get(row.line)) and line.text is None:
                line.text, line.row = draft.text_of[row], row
                waiting += self._owners(head)[number]

    def _has_moved(self, row: Row) -> bool:
        return row.line in self._draft.disputed and self._draft.by_id[row.line].slot != row.slot

    def _follow_moves(self) -> None:
        """Lines go with the one above them, if their owner or the one below went with it too."""
        draft = self._draft
        neighbours = set(pairwise(draft.present()))
        followers: dict[Line, list[Line]] = defaultdict(list)
        taken: set[Line] = set()
        for head, rows in enumerate(draft.tables):
            rivals = [len(draft.disputed.get(row.line, ())) for row in rows]
            runs = groupby(range(draft.quiet, len(rows)), rivals.__getitem__)
            for added in [list(run) for count, run in runs if count == 1]:
                if not added[0] or not self._has_moved(rows[added[0] - 1]):
                    continue
                above, *lines = (draft.by_id[r.line] for r in rows[added[0] - 1 : added[-1] + 1])
                below = [draft.by_id[row.line] for row in rows[added[-1] + 1 : added[-1] + 2]]
                owners = {number for n in added for number in self._owners(head)[n]}
                if (above, *below) in neighbours or any(self._has_moved(rows[n]) for n in owners):
                    followers[above] += [line for line in lines if line not in taken]
                    taken.update(lines)
        staying = (line for line in draft.lines if line not in taken)
        draft.lines = [each for line in staying for each in (line, *followers.get(line, ()))]
