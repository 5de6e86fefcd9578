"""The merge of a text: its lines, then their context, then its frontmatter."""

from collections.abc import Sequence
from functools import reduce
from operator import attrgetter, or_

from msgspec.structs import replace

from vault.merge import frontmatter
from vault.merge.context import Context
from vault.merge.lines import Draft, Line
from vault.merge.properties import merge_properties
from vault.merge.replay import Replay
from vault.merge.splits import merge_splits
from vault.merge.tables import Step
from vault.merge.text import common_start, is_blank, render
from vault.merge.versions import Clash, Side, Unmergeable


def merge(replay: Replay, heads: Sequence[Step]) -> tuple[bytes, list[Clash]]:
    merged = draft(replay, heads)
    texts = [replay.text(head.version) for head in heads]
    base = replay.trunk or (replay.creations or replay.steps)[-1].version
    data = render(merged.text(), texts, lambda: replay.text(base))
    for step in replay.creations:
        pair = 1 << step.number | 1 << step.rival.number if step.rival else 0
        if step.rival and all(head.seen & pair != pair for head in heads):
            sides = Side(step.rival.version), Side(step.version)
            merged.clashes.append(Clash("both-created", sides, range(0)))
    return data, merged.clashes + _placed(merged.lines, merged.quiet)


def draft(replay: Replay, heads: Sequence[Step]) -> Draft:
    unfit = reduce(or_, (head.unfit for head in heads))
    if any(unfit & ~head.seen for head in heads):
        raise Unmergeable
    families: dict[int, list[Step]] = {}
    for head in heads:
        kin = [family for family in families if family & head.family]
        members = [member for family in kin for member in families.pop(family)]
        families[reduce(or_, kin, head.family)] = [*members, head]
    drafts = []
    for family in families.values():
        drafts.append(Draft(replay, family, is_alone=len(families) == 1))
        merge_splits(drafts[-1])
        Context(drafts[-1]).keep()
        merge_properties(drafts[-1])
    return reduce(_join_strangers, sorted(drafts, key=lambda each: _time(_last(each))))


def _time(step: Step) -> tuple[int, int]:
    return step.version.saved, step.number


def _last(merged: Draft) -> Step:
    return max(merged.heads, key=_time)


def _join_strangers(earlier: Draft, later: Draft) -> Draft:
    """Notes that were created apart with nothing in common are compared as they are now."""
    old, new = earlier.text(), later.text()
    for fuller, has, other in ((later, set(new), old), (earlier, set(old), new)):
        if all(line in has or is_blank(line) for line in other):
            fuller.clashes = earlier.clashes
            return fuller
    opening, place = common_start(old, new), None
    if not all(map(is_blank, new[frontmatter.length(frontmatter.split(new)) : opening])):
        later.lines, place = earlier.lines + later.present()[opening:], range(0)
    # If it loses the file, each of its heads has lines that are nowhere else.
    losers, won = earlier.heads if place is None else [_last(earlier)], Side(_last(later).version)
    listed = (Clash("both-created", (Side(head.version), won), place) for head in losers)
    later.clashes = [*earlier.clashes, *listed]
    return later


def _placed(lines: Sequence[Line], number: int) -> list[Clash]:
    """Each clash with its place. Those of adjacent lines, between the same versions, are one."""
    clashes: dict[tuple[object, ...], list[Clash]] = {}
    for line in lines:
        for clash in line.clashes:
            place = range(number, number + len(clash.place or ()) + (line.text is not None))
            like = clashes.setdefault((clash.kind, *(side.version for side in clash.sides)), [])
            if like and (last := like[-1].place) is not None and last.stop == number:
                pairs = zip(like.pop().sides, clash.sides, strict=True)
                sides = tuple(Side(a.version, a.lines + b.lines) for a, b in pairs)
                like.append(Clash(clash.kind, sides, range(last.start, place.stop)))
            else:
                like.append(replace(clash, place=place))
        number += line.text is not None
    found = (clash for like in clashes.values() for clash in like)
    return sorted(found, key=attrgetter("place.start"))
