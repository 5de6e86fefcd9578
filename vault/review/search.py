"""Finds notes by name or by text, whatever their case and accents, and deleted ones too."""

import re
import unicodedata
from collections.abc import Sequence

import msgspec

from protocol import limits
from protocol.paths import folders_of
from vault.history.commits import History
from vault.history.lineage import lineage_at
from vault.history.recall import read

_READ_AT_ONCE = 4 * limits.MIB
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
    return unicodedata.normalize("NFC", text)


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
    words, found, room, count = folded(query).split(), [], _READ_AT_ONCE, 0
    for path in paths:
        if room < 0:
            break
        count += 1
        note = history.notes.get(path)
        gone = [] if note.blob else [e for e in history.versions.get(note.heads) if not e.moved]
        last = history.versions.get(gone[-1].sources)[-1:] if gone else []
        version = last[0] if last else note
        if version.size > limits.MERGE_BYTES or not version.blob:
            continue
        room -= version.size + 16 * limits.KIB
        text = "" if b"\0" in (data := read(history, version)) else data.decode(errors="replace")
        if _holds(folded(text), words):
            found.append(Found(path, not note.blob, snippet=_snippet(text, words[0])))
    return found, count


def _holds(text: str, words: Sequence[str]) -> bool:
    return all(word in text for word in words)


def _snippet(text: str, word: str) -> str:
    line = next(line for line in text.split("\n") if word in folded(line)).strip()
    start = max(folded(line).find(word) - _SNIPPET_CHARS // 3, 0)
    return ("…" if start else "") + line[start : start + _SNIPPET_CHARS]
