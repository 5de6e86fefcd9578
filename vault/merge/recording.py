"""What a save did to a merge, told in its parents' own lines so that a replay needs no merge."""

from collections.abc import Iterator, Sequence
from itertools import count

from protocol.commits import Span
from vault.merge import notes
from vault.merge.diff import Fate, diff, rising, spans
from vault.merge.lines import Draft
from vault.merge.replay import Replay
from vault.merge.tables import Step
from vault.merge.text import Text


def operations(replay: Replay, parents: Sequence[Step], cell: str, saved: Text) -> list[Span]:
    if len(parents) == 1:
        return diff(replay.text(parents[0].version), saved)
    merged = notes.draft(replay, parents, cell)
    unended = all(text.unended for text in merged.texts)
    return in_parents(merged, parents, diff(Text(merged.text(), unended=unended), saved))


def in_parents(merged: Draft, parents: Sequence[Step], found: Sequence[Span]) -> list[Span]:
    """A line that the merge reworded counts as edited, and one that it moved as moved."""
    quiet, lines = merged.quiet, merged.present()
    source = {
        row: (number, index)
        for number, parent in enumerate(parents)
        for index, row in enumerate((parent.rows or [])[quiet:], quiet)
    }
    texts = [merged.replay.text(parent.version).lines for parent in parents]
    place = dict(zip(merged.replay.slots, count()))
    in_place = dict(rising([(n, place[line.slot]) for n, line in enumerate(lines) if line.row]))

    def fates(span: Span, numbers: range) -> Iterator[Fate]:
        for n in numbers:
            if not (row := lines[n].row):
                yield "rewrite" if span.kind == "rewrite" else "new", None, 0, False
                continue
            parent, index = source[row]
            is_edit = span.kind == "keep" and texts[parent][index] != lines[n].text
            yield "edit" if is_edit else span.kind, index, parent, span.moved or n not in in_place

    restated = []
    for span in found:
        if span.start is None:
            restated.append(span)
            continue
        start, stop = span.start - quiet, span.start + span.count - quiet
        if start < 0:
            restated.append(Span(span.kind, min(stop, 0) - start, span.start, 0, span.moved))
        restated += spans(fates(span, range(max(start, 0), stop)))
    return restated
