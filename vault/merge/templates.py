"""Notes that were created apart share their template, or else the lines that they open with."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from vault.merge import frontmatter
from vault.merge.tables import STEP, Row, Step
from vault.merge.text import HEADING, ITEM, common_start, is_blank
from vault.merge.words import unticked

if TYPE_CHECKING:
    from vault.merge.replay import Replay

# What follows is a time, or a date such as "Monday, May 3".
_WHEN = rb"\W+(?:at |on )?(?:\d|(?-i:[A-Z])[a-z]+,? (?:(?-i:[A-Z])[a-z]+ )?\d)"
_MADE = re.compile(rb"\W*(?:last )?(?:created|generated|modified|updated)" + _WHEN, re.IGNORECASE)
_DATED = re.compile(rb"[\W\d]*$|\W*(?:date|time|opened|started)" + _WHEN, re.IGNORECASE)


def share(replay: "Replay", step: Step, rows: list[Row]) -> None:
    """Give a creation the rows that it has in common with the earlier one that is most like it."""
    written = _texts(replay, rows)
    ours, inherited = _as_template(written), step.family
    step.family |= 2 << step.number
    related = []
    for other in replay.creations:
        if not step.seen >> other.number & 1 and other.first_rows:
            their_lines = _texts(replay, other.first_rows)
            pairs, is_template = _template(ours, _as_template(their_lines), written, their_lines)
            related += [(is_template, len(pairs), -other.number, other, pairs)] * bool(pairs)
    if related:
        is_template, _, _, other, pairs = max(related)
        is_known = inherited & other.family or other.version.node == step.version.node
        step.rival = None if is_template or is_known else other
        step.family |= other.family
        shared = {index: other.first_rows[theirs] for index, theirs in pairs}
        differing = {i: row for i, row in shared.items() if replay.line(row) != written[i]}
        step.share(shared.items())
        for index, row in differing.items():  # a later time replaces the other; a tick is weighed
            replaced = (row,) if b"\0" in ours[index] else ()
            own = Row(row.line, row.slot, step.number * STEP + index, replaced)
            rows[index] = step.wrote[index] = own


def _template(
    ours: list[bytes], theirs: list[bytes], *written: list[bytes]
) -> tuple[list[tuple[int, int]], bool]:
    """The lines that two first versions share, and whether those are a template."""
    runs = SequenceMatcher(None, ours, theirs).get_matching_blocks()
    pairs = [(i + n, j + n) for i, j, size in runs for n in range(size)]
    said = [(i, j) for i, j in pairs if not is_blank(ours[i])]
    fronts = [frontmatter.split(lines) for lines in (ours, theirs)]
    i, j = map(frontmatter.length, fronts)
    body = [ours[n] for n, _ in said if n >= i]
    is_retimed = any(written[0][n] != written[1][m] for n, m in said if b"\0" in ours[n])
    if (
        len(said) in (sum(not is_blank(line) for line in lines) for lines in (ours, theirs))
        or sum(bool(HEADING.match(line)) for line in body) > 1
        or (is_retimed and any(HEADING.match(line) for line in body))
    ):
        return pairs, True
    opening = [(i + n, j + n) for n in range(common_start(ours[i:], theirs[j:]))]
    if len(fronts[0].keys() & fronts[1].keys()) > 2:  # a key, besides the fences
        return [(0, 0), *opening], False
    return opening if any(not is_blank(ours[n]) for n, _ in opening) else [], False


def _as_template(lines: list[bytes]) -> list[bytes]:
    """Without ticks, and without the times that say when it was used. Others are the user's."""
    front = frontmatter.length(frontmatter.split(lines))
    title = next((n for n in range(front, len(lines)) if not is_blank(lines[n])), front)
    top = next((n for n in range(title + 1, len(lines)) if HEADING.match(lines[n])), 0)

    def is_stamp(index: int, line: bytes) -> bool:
        if index < front or ITEM.match(line):
            return index < front and frontmatter.is_stamp(line, is_new=True)
        is_title = index == title and not frontmatter.TIME_OF_DAY.match(line.lstrip(b"# "))
        return bool(_MADE.match(line) or (index < top and (is_title or _DATED.match(line))))

    return [
        frontmatter.TIME_OF_DAY.sub(b"\0", line) if is_stamp(index, line) else unticked(line)
        for index, line in enumerate(lines)
    ]


def _texts(replay: "Replay", rows: Sequence[Row]) -> list[bytes]:
    return [replay.line(row) or b"" for row in rows]
