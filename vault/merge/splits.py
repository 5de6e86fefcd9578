"""A paragraph that one side broke up takes the other's edits in whichever piece they fall."""

from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter

from vault.merge.lines import Draft, Line
from vault.merge.tables import Row, standing
from vault.merge.text import ITEM
from vault.merge.threeway import ancestry
from vault.merge.versions import Unmergeable
from vault.merge.words import merge_split

_PIECE_BYTES = 8  # a shorter line may be in the paragraph by chance


def merge_splits(draft: Draft) -> None:
    if not (rivals := _edited_by_two(draft)):
        return
    for rows in draft.tables:
        for index, row in enumerate(rows):
            if row in rivals and (found := _pieces(draft, rows, index, rivals[row])):
                pieces, texts = found
                for line in pieces:
                    line.text, line.clashes = texts.pop(0) if texts else None, ()
                del rivals[rivals.pop(row)]


def _edited_by_two(draft: Draft) -> dict[Row, Row]:
    rivals: dict[Row, Row] = {}
    for rows in draft.disputed.values():
        if len(rows) > 1 and len(pair := standing(rows)) == 2 and draft.text_of.keys() >= {*pair}:
            rivals.update(zip(pair, reversed(pair), strict=True))
    return rivals


def _pieces(
    draft: Draft, rows: list[Row], index: int, rival: Row
) -> tuple[list[Line], list[bytes]] | None:
    """The row and the added lines around it that hold text cut from it, and their merged texts."""
    kept = draft.text_of[rows[index]]
    common = ancestry([rows[index]], rival, attrgetter("parents"))[0]
    if len(common) != 1:
        return None

    def reach(numbers: Iterable[int]) -> int:
        last = index
        for number in numbers:
            if len(draft.disputed.get(rows[number].line, ())) != 1:
                break
            text = draft.text_of[rows[number]]
            if text := text[item.end() if (item := ITEM.match(text)) else 0 :].strip():
                ends = [end for end in (text[:32], text[-32:]) if len(end) >= _PIECE_BYTES]
                if not any(end not in kept and end in base() for end in ends):
                    break
                last = number
        return last

    def base() -> bytes:
        with suppress(Unmergeable):  # nothing was cut from an erased version
            return draft.replay.line(common[0]) or b""
        return b""

    first, last = reach(range(index - 1, -1, -1)), reach(range(index + 1, len(rows)))
    pieces = rows[first : last + 1]
    if first == last or any(rival in t and not {*pieces}.isdisjoint(t) for t in draft.tables):
        return None  # or both broke it alike
    merged = merge_split(base(), draft.text_of[rival], [draft.text_of[row] for row in pieces])
    return ([draft.by_id[row.line] for row in pieces], merged) if merged else None
