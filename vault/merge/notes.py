"""The merge of a text: its lines, then their context, then its frontmatter."""

from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import attrgetter, or_

import msgspec

from protocol.commits import Span
from vault.merge import frontmatter
from vault.merge.context import Context
from vault.merge.diff import Fate, diff, rising, spans
from vault.merge.lines import Draft, Line
from vault.merge.replay import Replay
from vault.merge.tables import Row, Step
from vault.merge.text import Text, common_start, is_blank, render
from vault.merge.threeway import ThreeWay
from vault.merge.versions import Clash, Side, Unmergeable


def merge(replay: Replay, heads: Sequence[Step], cell: str) -> tuple[bytes, list[Clash]]:
    lines, clashes = merge_lines(replay, heads, cell)
    texts = [replay.text(head.version) for head in heads]
    present = [line.text for line in lines if line.text is not None]
    base = replay.trunk or (replay.creations or replay.steps)[-1].version
    data = render(present, texts, lambda: replay.text(base))
    for step in replay.creations:
        pair = 1 << step.number | 1 << step.rival.number if step.rival else 0
        if step.rival and all(head.seen & pair != pair for head in heads):
            sides = Side(step.rival.version), Side(step.version)
            clashes.append(Clash("both-created", sides, range(0)))
    return data, clashes + _placed(lines)


def operations(replay: Replay, parents: Sequence[Step], cell: str, saved: Text) -> list[Span]:
    """What a save did to the merge of its parents."""
    if len(parents) == 1:
        return diff(replay.text(parents[0].version), saved)
    lines = [line for line in merge_lines(replay, parents, cell)[0] if line.text is not None]
    unended = all(replay.text(parent.version).unended for parent in parents)
    before = Text([line.text or b"" for line in lines], unended=unended)
    return in_parents(replay, parents, lines, diff(before, saved))


def in_parents(
    replay: Replay, parents: Sequence[Step], lines: list[Line], found: list[Span]
) -> list[Span]:
    """Operations on merged lines, restated so that they can be replayed without the merge."""
    texts = [replay.text(parent.version) for parent in parents]
    source = {
        row: (n, i) for n, step in enumerate(parents) for i, row in enumerate(step.rows or ())
    }
    place = {slot: place for place, slot in enumerate(replay.slots)}
    in_place = dict(rising([(n, place[line.slot]) for n, line in enumerate(lines) if line.row]))

    def fates(span: Span) -> Iterator[Fate]:
        for n in range(span.start or 0, (span.start or 0) + span.count):
            if span.start is None or not (row := lines[n].row):
                yield "rewrite" if span.kind == "rewrite" else "new", None, 0, False
                continue
            parent, index = source[row]
            was_merged = span.kind == "keep" and texts[parent].lines[index] != lines[n].text
            yield (
                "edit" if was_merged else span.kind,
                index,
                parent,
                span.moved or n not in in_place,
            )

    return spans(fate for span in found for fate in fates(span))


def merge_lines(replay: Replay, heads: Sequence[Step], cell: str) -> tuple[list[Line], list[Clash]]:
    """Notes that were created apart, with nothing in common at first, are compared as they are."""
    unfit = reduce(or_, (head.unfit for head in heads))
    if any(unfit & ~head.seen for head in heads):
        raise Unmergeable
    families: dict[int, list[Step]] = {}
    for head in sorted(heads, key=attrgetter("number")):
        kin = [family for family in families if family & head.family]
        members = [member for family in kin for member in families.pop(family)]
        families[reduce(or_, kin, head.family)] = [*members, head]
    groups = sorted(families.values(), key=lambda group: _time(max(group, key=_time)))
    lines: list[Line] = []
    clashes = []
    for group in groups:
        draft = Draft(replay, sorted(group, key=attrgetter("number")), cell)
        Context(draft, cell).keep()
        _merge_frontmatter(draft)
        lines, kind = _join_strangers(lines, draft.lines) if lines else (draft.lines, "")
        if kind:
            sides = (Side(max(each, key=_time).version) for each in groups)
            clashes = [Clash("both-created", tuple(sides), range(0) if kind == "both" else None)]
    return lines, clashes


def _time(step: Step) -> tuple[int, int]:
    return step.version.saved, step.number


def _join_strangers(earlier: list[Line], later: list[Line]) -> tuple[list[Line], str]:
    """The lines, and whether "both" were kept, or the "later" alone, where either has its own."""
    sides = [[line for line in lines if line.text is not None] for lines in (earlier, later)]
    old, new = ([line.text or b"" for line in lines] for lines in sides)
    for fuller, has, other in ((later, set(new), old), (earlier, set(old), new)):
        if all(line in has or is_blank(line) for line in other):
            return fuller, ""
    opening = common_start(old, new)
    if opening > frontmatter.length(frontmatter.split(new)) and not all(
        map(is_blank, new[:opening])
    ):
        return earlier + sides[1][opening:], "both"
    return later, "later"


def _merge_frontmatter(draft: Draft) -> None:
    """By key, and on top. If one side has made it part of the body, its lines stay as they are."""
    replay = draft.replay
    fronts = [frontmatter.split(text.lines) for text in draft.texts]
    tops = [rows[: frontmatter.length(f)] for rows, f in zip(draft.tables, fronts, strict=True)]
    if all(top == tops[0] for top in tops):
        return
    inside = {row.line for top in tops for row in top}
    bodies = (row for rows, top in zip(draft.tables, tops, strict=True) for row in rows[len(top) :])
    if in_body := [row for row in bodies if row.line in inside]:
        is_one_block = len({top[0].line for top in tops if top}) == 1
        if is_one_block or any(row.parents and draft.by_id[row.line].row is row for row in in_body):
            return

    @cache
    def entries(step: Step) -> frontmatter.Entries:
        if not (step.parents or step.version.size):
            return template
        return frontmatter.split(replay.text(step.version).lines)

    template: frontmatter.Entries = {}
    if is_apart := len(replay.creations) > 1:
        template = dict(set.intersection(*(set(entries(s).items()) for s in replay.creations)))
    bases = {} if is_apart else replay.bases
    parents, version = attrgetter("parents"), attrgetter("version")
    three_way = ThreeWay[Step](parents, version, entries, frontmatter.merge, bases, template)
    merged, contests = three_way.merge(draft.heads)

    known: dict[object, Row] = {}  # a key's line by the key, and any other by its key and text
    for front, top in zip(fronts, tops, strict=True):
        names = (_name(key, n, text) for key in front for n, text in enumerate(front[key]))
        known.update(zip(names, top, strict=True))
    lines: dict[bytes, list[Line]] = {key: [] for key in merged}
    used = set()
    for key, entry in merged.items():
        for n, text in enumerate(entry):
            if (row := known.get(_name(key, n, text))) and row.line not in used:
                used.add(row.line)
                lines[key].append(Line(text, row, draft.by_id[row.line].slot))
            else:
                lines[key].append(Line(text, None))
    for (key,), loser, lost, winner, won in contests:
        if not frontmatter.is_stamp(key, lost, won):
            sides = Side(loser.version, lost or ()), Side(winner.version, won or ())
            place = range(len(merged.get(key, ())))
            clash = Clash("both-created" if is_apart else "overlap", sides, place)
            at = lines.setdefault(key if key in merged else frontmatter.CLOSING, [])
            at.insert(0, Line(None, None, clashes=(clash,)))
    body = [line for line in draft.lines if not (line.row and line.row.line in inside)]
    draft.lines = [line for entry in lines.values() for line in entry] + body


def _name(key: bytes, number: int, text: bytes) -> tuple[bytes, bytes | None]:
    return key, text if number else None


def _placed(lines: Sequence[Line]) -> list[Clash]:
    """Each clash with its place. Those of adjacent lines, between the same versions, are one."""
    clashes: dict[tuple[object, ...], list[Clash]] = {}
    number = 0
    for line in lines:
        for clash in line.clashes:
            place = range(number, number + len(clash.place or ()) + (line.text is not None))
            like = clashes.setdefault((clash.kind, *(side.version for side in clash.sides)), [])
            if like and (last := like[-1].place) is not None and last.stop == number:
                pairs = zip(like.pop().sides, clash.sides, strict=True)
                sides = tuple(Side(a.version, a.lines + b.lines) for a, b in pairs)
                like.append(Clash(clash.kind, sides, range(last.start, place.stop)))
            else:
                like.append(msgspec.structs.replace(clash, place=place))
        number += line.text is not None
    found = (clash for like in clashes.values() for clash in like)
    return sorted(found, key=attrgetter("place.start"))
