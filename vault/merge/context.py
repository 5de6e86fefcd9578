"""A line that one side added must still stand under what it stood under there."""

import re
from collections import Counter, defaultdict
from functools import cache
from itertools import groupby, pairwise

from vault.merge import cells, frontmatter, outline, sections
from vault.merge.lines import Draft, Line
from vault.merge.strays import return_strays
from vault.merge.tables import Row, standing
from vault.merge.text import HEADING, ITEM
from vault.merge.versions import Clash, ClashKind

_FOOTNOTE = re.compile(rb"\[\^[^\]]+\]:")
Places = list[tuple[int, int]]  # the heads that have a line where it is now, and its index in each


class Context:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._cell = draft, draft.cell
        self._owners = cache(self._find_owners)
        self._block_sizes = Counter(row.block for rows in draft.disputed.values() for row in rows)

    def keep(self) -> None:
        """Bring back a deleted heading, list a changed one, and put lines where they belong."""
        draft = self._draft
        holders: dict[Line, Places] = defaultdict(list)
        for head, rows in enumerate(draft.tables):
            for index, row in enumerate(rows[draft.quiet :], draft.quiet):
                if row.line in draft.disputed and not self._has_moved(row):
                    holders[draft.by_id[row.line]].append((head, index))
        present = {line: places for line, places in holders.items() if line.text is not None}
        added = {line: places for line, places in present.items() if len(places) < len(draft.heads)}
        if is_markdown := draft.replay.path.lower().endswith(".md"):
            self._keep_sections(added)
            self._list_footnotes(added)
        if any(len(rows) > 1 for rows in draft.disputed.values()):  # not only additions
            self._keep_owners(added)
            for line in present.keys() - added.keys():
                self._keep_columns(line, present[line])
            self._follow_moves()
        if is_markdown:
            return_strays(draft)

    def _keep_owners(self, added: dict[Line, Places]) -> None:
        harms = {line: [self._harm(*place) for place in places] for line, places in added.items()}
        for line, found in harms.items():
            if found[0] and all(found):
                self._list(line, *found[0])
                self._bring_back(*added[line][0])

    def _list(self, line: Line, kind: ClashKind, cause: Row) -> None:
        if line.row:
            sides = self._draft.side(cause, None), self._draft.side(line.row, line.text)
            line.clashes += (Clash(kind, sides),)

    def _keep_columns(self, line: Line, places: Places) -> None:
        """A row that the merge took as it was written follows columns that came or moved."""
        draft, text = self._draft, line.text or b""
        if line.clashes or self._cell.encode() not in text:
            return
        headers = []
        for head, index in places:
            if draft.texts[head].lines[index] == text:
                owners = self._owners(head)[index]
                if not owners or not self._is_header(owners):
                    return
                merged = draft.by_id.get(draft.tables[head][owners[0]].line)
                was = draft.texts[head].lines[owners[0]]
                headers.append((was, (merged and merged.text) or was))
        if headers and all(cells.has_other_columns(*each, self._cell) for each in headers):
            line.text = cells.moved_under(text, *headers[0], self._cell)

    def _is_header(self, owners: tuple[int, ...]) -> bool:
        return self._cell != "|" or owners == (owners[0], owners[0] + 1)

    def _keep_sections(self, added: dict[Line, Places]) -> None:
        draft = self._draft
        above = b"".join(draft.texts[0].lines[draft.quiet - 1 : draft.quiet])
        swaps: dict[Line, Line] = {}
        for is_added, group in groupby(draft.present(), lambda n: n in added and not n.clashes):
            run = list(group)
            heads = [frozenset(dict(added[line])) for line in run] if is_added else []
            if len(set(heads)) > 1:
                order = sections.order([line.text or b"" for line in run], heads, above)
                swaps.update(zip(run, map(run.__getitem__, order), strict=True))
            above = run[-1].text or b""
        draft.lines = [swaps.get(line, line) for line in draft.lines] if swaps else draft.lines

    def _list_footnotes(self, added: dict[Line, Places]) -> None:
        """Each side gave its new footnote the next number, so a claim has the other's source."""
        first: dict[bytes, Line] = {}
        for line in added:
            if label := _FOOTNOTE.match(line.text or b""):
                other = first.setdefault(label[0], line)
                if other.row and dict(added[other]).keys().isdisjoint(dict(added[line])):
                    self._list(line, "overlap", other.row)

    def _find_owners(self, head: int) -> list[tuple[int, ...]]:
        lines = self._draft.texts[head].lines
        if self._cell != "|":
            top = lines.index(header) if (header := cells.header(lines, 0, self._cell)) else 0
            return [(top,) if number > top else () for number in range(len(lines))]
        return outline.owners(lines, frontmatter.length(self._draft.fronts[head]))

    def _harm(self, head: int, index: int) -> tuple[ClashKind, Row] | None:
        """What became of this line's owner, and the row that did it."""
        draft, owners = self._draft, self._owners(head)[index]
        line = draft.texts[head].lines[index]
        for number in owners:
            owner, was = draft.tables[head][number], draft.texts[head].lines[number]
            if owner.line not in draft.disputed or (merged := draft.by_id[owner.line]).text == was:
                continue
            change = [row for row in standing(draft.disputed[owner.line]) if row is not owner]
            last = (change or [owner])[-1]
            if merged.text is None or (HEADING.match(was) and self._is_in_a_new_block(last)):
                return "edit-delete", last
            if ITEM.match(was) and outline.indent(merged.text) >= outline.indent(line):
                return "overlap", last
            is_header = number == owners[0] and self._is_header(owners)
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
