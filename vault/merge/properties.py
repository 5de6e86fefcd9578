"""Puts frontmatter that was merged by key in place of the lines that the heads have for it."""

from functools import cache
from operator import attrgetter

from vault.merge import frontmatter
from vault.merge.frontmatter import CLOSING, Entries
from vault.merge.lines import Draft, Line
from vault.merge.tables import Row, Step
from vault.merge.threeway import Contest, ThreeWay
from vault.merge.versions import Clash, ClashKind, Side, Unmergeable


def merge_properties(draft: Draft) -> None:
    tops = [
        rows[: frontmatter.length(front)]
        for rows, front in zip(draft.tables, draft.fronts, strict=True)
    ]
    inside = {row.line for top in tops for row in top}
    if all(top == tops[0] for top in tops) or _is_broken(draft, tops, inside):
        return
    merged, contests = _by_key(draft)
    lines = _as_lines(draft, tops, merged)
    is_new = len(draft.replay.creations) > 1
    kind: ClashKind = "both-created" if is_new else "overlap"
    for (key,), loser, lost, winner, won in contests:
        if not all(e and frontmatter.is_stamp(e[0], is_new=is_new) for e in (lost, won)):
            sides = Side(loser.version, lost or ()), Side(winner.version, won or ())
            clash = Clash(kind, sides, range(len(merged.get(key, ()))))
            mark = Line(None, None, clashes=(clash,))
            lines.setdefault(key if key in merged else CLOSING, []).insert(0, mark)
    body = [line for line in draft.lines if not (line.row and line.row.line in inside)]
    draft.lines = [line for entry in lines.values() for line in entry] + body


def _is_broken(draft: Draft, tops: list[list[Row]], inside: set[int]) -> bool:
    """Whether a side has made it part of the body, so that its lines must merge like any others.

    Two different blocks are joined all the same, unless that would drop an edit to such a line.
    """
    bodies = (rows[len(top) :] for rows, top in zip(draft.tables, tops, strict=True))
    in_body = [row for body in bodies for row in body if row.line in inside]
    if len({top[0].line for top in tops if top}) == 1:
        return bool(in_body)
    return any(row.parents and draft.by_id[row.line].row is row for row in in_body)


def _by_key(draft: Draft) -> tuple[Entries, list[Contest[Step]]]:
    """Notes that were created apart start from the keys that their first versions agree on."""

    @cache
    def entries(step: Step) -> Entries:
        if not (step.parents or step.version.size):
            return template
        try:
            return frontmatter.split(draft.replay.text(step.version).lines)
        except Unmergeable:  # it was erased or lost, so each side's keys count as new
            return {}

    template: Entries = {}
    bases, creations = draft.replay.bases, draft.replay.creations
    if creations[1:]:
        first, *others = map(entries, creations)
        template = {k: v for k, v in first.items() if all(other.get(k) == v for other in others)}
        bases = {}  # the next creation may change the template
    parents, version = attrgetter("parents"), attrgetter("version")
    three_way = ThreeWay[Step](parents, version, entries, frontmatter.merge, bases, template)
    return three_way.merge(draft.heads)


def _as_lines(draft: Draft, tops: list[list[Row]], merged: Entries) -> dict[bytes, list[Line]]:
    """A key's line is known by the key, and the lines below it by their text."""
    known: dict[tuple[bytes, bytes], Row] = {}
    for front, top in zip(draft.fronts, tops, strict=True):
        names = ((key, text) for key, entry in front.items() for text in (b"\n", *entry[1:]))
        known.update(zip(names, top, strict=True))
    unused = {row.line: draft.by_id[row.line].slot for row in known.values()}
    lines: dict[bytes, list[Line]] = {key: [] for key in merged}
    for key, entry in merged.items():
        for name, text in zip((b"\n", *entry[1:]), entry, strict=True):
            row = known.get((key, name))
            slot = unused.pop(row.line, None) if row else None
            lines[key].append(Line(text, None) if slot is None else Line(text, row, slot))
    return lines
