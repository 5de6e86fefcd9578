"""The last check of a merge: each line stands under the heading that its heads have it under."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from vault.merge import frontmatter, outline
from vault.merge.lines import Draft, Line

Above = dict[
    Line, Line | None
]  # each line's heading; None is whatever the heads' shared start ends in


def return_strays(draft: Draft) -> None:
    """A new heading or a move can part a line from its heading. It goes back to that section."""
    texts = (draft.text_of.get(row) for rows in draft.disputed.values() for row in rows)
    if not any(map(outline.rank, filter(None, texts))):  # all have the same headings
        return
    fences = list(filter(outline.FENCE.match, draft.texts[0].lines[: draft.quiet]))
    present = draft.present()[_front(draft, draft.text()) :]
    above, ranks = _outline(present, [line.text or b"" for line in present], fences)
    heads: list[Above] = []
    for table, text in zip(draft.tables, draft.texts, strict=True):
        start = draft.quiet + _front(draft, text.lines)
        lines = [draft.by_id[row.line] for row in table[start:]]
        heads.append(_outline(lines, text.lines[start:], fences)[0])
    changed = {line for head in heads for line, _ in head.items() - above.items() if line in above}
    # Where the heads differ, one of them has knowingly given the line another heading.
    strays = {line for line in changed if len({head[line] for head in heads if line in head}) == 1}
    if not strays:
        return
    for head in heads:
        for previous, line in pairwise([None, *filter(above.__contains__, head)]):
            if line and line in strays:  # it may go along with the line before it
                is_along = _heading(previous, ranks[line], above, ranks) is above[line]
                if not is_along and ranks.get(head[line], 0) < ranks[line]:
                    above[line] = head[line]
                strays.remove(line)
    start = draft.lines.index(present[0])
    draft.lines[start:] = _in_sections(draft.lines[start:], above, ranks)


def _front(draft: Draft, lines: Sequence[bytes]) -> int:
    return 0 if draft.quiet else frontmatter.length(frontmatter.split(lines))


def _outline(
    lines: Sequence[Line], texts: Sequence[bytes], fences: list[bytes]
) -> tuple[Above, dict[Line | None, int]]:
    """The heading and rank of each line that says something. `fences` are those further up."""
    found = outline.ranks([*fences, *texts])[len(fences) :]
    above: Above = {}
    ranks: dict[Line | None, int] = {None: outline.TOP}
    previous = None
    for line, text, rank in zip(lines, texts, found, strict=True):
        if text.strip():
            above[line], ranks[line] = _heading(previous, rank, above, ranks), rank
            previous = line
    return above, ranks


def _heading(
    previous: Line | None, rank: int, above: Above, ranks: dict[Line | None, int]
) -> Line | None:
    """What a line of this rank stands under, if it follows `previous`."""
    while previous and ranks[previous] >= rank:
        previous = above[previous]
    return previous


def _in_sections(lines: list[Line], above: Above, ranks: dict[Line | None, int]) -> list[Line]:
    """Each heading, its text and then its subsections. Blank lines go with the line below."""
    sections: dict[Line | None, list[list[Line]]] = defaultdict(list)
    waiting: list[Line] = []
    for line in lines:
        waiting.append(line)
        if line in above:
            sections[above[line]].append(waiting)
            waiting = []

    def section(heading: Line | None) -> Iterator[Line]:
        for part in sorted(sections.get(heading, ()), key=lambda part: -ranks[part[-1]]):
            yield from chain(part, section(part[-1]))

    return [*section(None), *waiting]
