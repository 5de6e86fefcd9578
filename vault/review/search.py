"""Finds notes by name or by text, whatever their case and accents, and deleted ones too."""

import re
import unicodedata
from collections.abc import Sequence

import msgspec

from protocol import limits
from protocol.paths import folders_of
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.history.lineage import lineage_at

_READ_AT_ONCE, _COST_OF_A_NOTE = 2 * limits.MIB, 4 * limits.KIB
_SNIPPET_CHARS = 160
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]")
_STROKES = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}


class Found(msgspec.Struct, omit_defaults=True):
    path: str
    deleted: bool
    renamed_to: str | None = None
    snippet: str | None = None


class Names(msgspec.Struct):
    paths: list[Found]
    total: int
    folders: list[str]


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    for letter, plain in _STROKES.items():
        text = text.replace(letter, plain)
    return text


def by_name(history: History, query: str, limit: int) -> Names:
    """The paths that hold every word, and the first few folders whose own name holds the last."""
    words = folded(query).split()
    rows = [row for row in history.notes.paths() if _holds(folded(row[0]), words)]
    above = {folder for path, _ in rows if words for folder in folders_of(path)}
    folders = sorted(f for f in above if words[-1] in folded(f.rpartition("/")[2]))
    found = [Found(path, is_gone) for path, is_gone in rows[:limit]]
    for each in found:
        if each.deleted and (places := lineage_at(history, each.path).places):
            each.deleted, each.renamed_to = False, places[0]
    return Names(found, len(rows), folders[:5])


def by_text(history: History, query: str, paths: Sequence[str]) -> tuple[list[Found], int]:
    """Of the first few paths, the notes whose last text holds every word; and how many it read."""
    last: list[tuple[Note, str]] = []
    room, count = _READ_AT_ONCE, 0
    while room > 0 and count < len(paths):
        version = _last_version(history, note := history.notes.get(paths[count]))
        room, count = room - _COST_OF_A_NOTE, count + 1
        if version.blob and version.size <= limits.MERGE_BYTES:
            last.append((note, version.blob))
            room -= version.size
    absent = history.objects.absent(blob for _, blob in last)
    last = [(note, blob) for note, blob in last if blob not in absent]
    data, words, found = history.objects.read_many([b for _, b in last]), folded(query).split(), []
    for note, blob in last:
        text = "" if b"\0" in data[blob] else data[blob].decode(errors="replace")
        if _holds(folded(text), words):
            found.append(Found(note.path, not note.blob, snippet=_snippet(text, words[0])))
    return found, count


def _last_version(history: History, note: Note) -> Note | Edit:
    """For a deleted note, the one that was deleted. A renamed one is found by its new name."""
    gone = [] if note.blob else [e for e in history.versions.get(note.heads) if not e.moved]
    before = history.versions.get(gone[-1].sources) if gone else []
    return before[-1] if before else note


def _holds(text: str, words: Sequence[str]) -> bool:
    return all(word in text for word in words)


def _snippet(text: str, word: str) -> str:
    line = next(line for line in text.split("\n") if word in folded(line)).strip()
    start = max(folded(line).find(word) - _SNIPPET_CHARS // 3, 0)
    return ("…" if start else "") + line[start : start + _SNIPPET_CHARS]
