"""A save's operations. Those on a merge name its parents' own lines, so a replay needs no merge."""

from collections.abc import Iterator, Sequence
from itertools import count

from protocol import limits
from protocol.commits import Span
from vault.merge import notes
from vault.merge.diff import Fate, diff, rising, spans
from vault.merge.lines import Draft
from vault.merge.replay import Replay
from vault.merge.tables import Step
from vault.merge.text import Text, count_lines, parse


def on_text(before: bytes, saved: bytes) -> tuple[Span, ...]:
    """A new note or an append, as most saves are, needs only a count of lines."""
    if saved.startswith(before) and before[-1:] in b"\n":
        kept = before.count(b"\n")
        found = Span("keep", kept, 0), Span("new", count_lines(saved) - kept)
        return tuple(span for span in found if span.count)
    return _within_limit(diff(parse(before), parse(saved)))


def on_steps(replay: Replay, parents: Sequence[Step], saved: Text) -> tuple[Span, ...]:
    if len(parents) == 1:
        return _within_limit(diff(replay.text(parents[0].version), saved))
    merged = notes.draft(replay, parents)
    before = Text(merged.text(), unended=all(text.unended for text in merged.texts))
    return _within_limit(in_parents(merged, parents, diff(before, saved)))


def derive(replay: Replay, step: Step) -> Sequence[Span]:
    """Work out the operations of a save of format 1, and have them published."""
    found = on_steps(replay, step.parents, replay.text(step.version))
    replay.past.derived(step.version, found)
    return found


def _within_limit(operations: Sequence[Span]) -> tuple[Span, ...]:
    """A save that rewrites so much has no lines worth following."""
    size = sum(span.count if span.kind == "rewrite" else 1 for span in operations)
    return tuple(operations) if size <= limits.CHANGE_OPERATIONS else ()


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
        for offset, n in enumerate(numbers):
            if not (row := lines[n].row):
                yield "rewrite" if span.kind == "rewrite" else "new", None, 0, False
                continue
            parent, index = source[row]
            is_edit = span.kind == "keep" and texts[parent][index] != lines[n].text
            is_moved = span.moved or n not in in_place
            yield "edit" if is_edit else span.kind, index - offset, parent, is_moved

    restated = []
    for span in found:
        if span.start is None:
            restated.append(span)
            continue
        start, stop = span.start - quiet, span.start + span.count - quiet
        if start < 0:
            restated.append(Span(span.kind, min(stop, 0) - start, span.start, 0, span.moved))
        restated += spans(fates(span, range(max(start, 0), stop)), 0)
    return restated
