"""What a version changed: it is compared with the text that it was made from."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import asdict, replace

from protocol import limits
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.history.log import describe_version
from vault.history.recall import recall
from vault.review.diff import Comparison, Row, unchanged
from vault.review.texts import lines_of
from vault.store.missing import MissingBytesError

_COMPARED_BYTES = 16 * limits.MIB  # for one answer
_SHORT = 40  # lines of a note that is shown whole
_LONG_CHANGE = 200  # lines of one change that are shown at first


class Difference(msgspec.Struct):
    size: int | None  # None where there is no file
    old_size: int | None
    diff: str | None = None  # unified; None if either is large or no text
    added: int = 0
    removed: int = 0
    rows: list[Row] | None = None


class Changed(Difference, kw_only=True):
    path: str
    action: str
    renamed_from: str | None
    absence: str | None = None  # why it could not be compared
    lacking: list[str] = []  # the blobs to fetch, if that is why


def difference(history: History, old: Note, new: Note, context: int | None) -> Difference:
    """With a `context`, it has rows to show in place of a diff."""
    found = Difference(new.size if new.blob else None, old.size if old.blob else None)
    if max(old.size, new.size) > limits.MERGE_BYTES:
        return found
    if (after := lines_of(history, new)) is None or (before := lines_of(history, old)) is None:
        return found
    comparison = Comparison(before, after)
    changes = comparison.changes()
    found.removed, found.added = (sum(len(change[n]) for change in changes) for n in (0, 1))
    if context is None:
        found.diff = b"\n".join(comparison.unified()).decode(errors="replace")
    elif len(after) <= _SHORT:
        found.rows = comparison.rows(_SHORT, max(context, _LONG_CHANGE))
    elif changes:
        found.rows = comparison.rows(context, max(context, _LONG_CHANGE))
    else:
        found.rows = unchanged(after, range(len(after)), max(context, _SHORT), 0)
    return found


def changed(
    history: History, versions: Sequence[Sequence[Edit]], context: int | None
) -> list[Changed]:
    """A merged text is compared with the first of its edits to have come here."""
    found, room = [], _COMPARED_BYTES
    for edits in versions:
        change = describe_version(history, edits).changes[0]
        first = min(edits, key=lambda edit: edit.id)
        sources = [first] if edits[1:] else history.versions.get(first.sources)
        if first.cause == "upgrade" and not edits[1:]:
            sources = sources[:1]
        size = first.size if first.blob else None
        entry = Changed(
            size, None, path=change.path, action=change.action, renamed_from=change.renamed_from
        )
        found.append(entry)
        if room < 0:
            entry.absence = "There is too much to compare at once. Ask for this path alone."
            continue
        try:
            old, new = (recall(history, change.path, each) for each in (sources, edits))
            room -= sum(note.size for note in (old, new) if note.size <= limits.MERGE_BYTES)
            found[-1] = replace(entry, **asdict(difference(history, old, new, context)))
        except MissingBytesError as error:
            entry.lacking = list(error.blobs)
            entry.absence = "It cannot be compared, as this or the version before it is not here."
    return found
