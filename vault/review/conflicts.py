"""Lists conflicts, and resolves one as a person chooses."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec

from protocol import limits
from protocol.commits import SECOND, Conflict, EditRef
from protocol.errors import LoremeshError
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Edit, Note, sources
from vault.history.merges import UnmergedError
from vault.merge import Clash
from vault.review.diff import Comparison

_COMPARED_BYTES = 256 * limits.KIB
_SEARCHED_VERSIONS = 2000


class Contender(msgspec.Struct):
    node: str
    commit: str
    time: float
    path: str
    deleted: bool
    stands: bool  # the file is this very version now
    text: str | None = None  # left out of a long list, and for what is not short text
    diff: str | None = None  # from this version to the note as it stands


class Side(msgspec.Struct):
    commit: str
    lines: list[str]  # none if it deleted them


class Disputed(msgspec.Struct):
    sides: list[Side]  # the last one won
    line: int | None  # where it starts in the note, unless that has been saved since
    whole: bool  # the whole file went to the last side


class Listed(msgspec.Struct):
    path: str
    kind: str
    versions: list[Contender]
    clashes: list[Disputed] = []  # left out of a long list


def conflicts(history: History, path: str | None, detailed: int) -> list[Listed]:
    """The conflicts at a path, or all. The first `detailed` come with their texts."""
    found: list[Listed] = []
    for note in history.notes.in_conflict():
        for conflict in note.conflicts if path in (None, note.path) else ():
            edits = [edit for ref in conflict.versions if (edit := history.versions.find(ref))]
            versions = [_contender(history, e, note, len(found) < detailed) for e in edits]
            disputed = _disputed(history, note, conflict) if len(found) < detailed else []
            found.append(Listed(note.path, conflict.kind, versions, disputed))
    return found


def clashes(history: History, note: Note) -> Iterator[tuple[Clash, bool]]:
    """The clashes behind a note's conflicts, each with whether it is among the present heads.

    Those that later saves carried along are found by merging those saves' parents again.
    """
    forks = [(sources(history.versions.get(note.heads)), True)]
    waiting, seen = list(forks[0][0]), set(note.heads)
    while waiting and len(seen) < _SEARCHED_VERSIONS and len(forks) < limits.CONFLICT_VERSIONS:
        edit = waiting.pop(0)
        parents = history.versions.get(edit.sources if edit.conflicts else ())
        if _named([edit]) - _named(parents):
            forks.append((parents, False))
        waiting += (parent for parent in parents if parent.id not in seen)
        seen.update(edit.sources)
    for heads, is_present in forks:
        with suppress(UnmergedError):
            found = history.merges.result(note.path, heads).clashes if heads[1:] else ()
            yield from ((clash, is_present) for clash in found)


def _named(edits: list[Edit]) -> set[tuple[str, EditRef]]:
    return {(c.kind, ref) for edit in edits for c in edit.conflicts for ref in c.versions}


def _disputed(history: History, note: Note, conflict: Conflict) -> list[Disputed]:
    found: dict[object, Disputed] = {}
    for clash, is_present in clashes(history, note):
        refs = [side.version.order[1:] for side in clash.sides]
        if clash.kind == conflict.kind and set(refs) <= set(conflict.versions):
            texts = ([line.decode(errors="replace") for line in side.lines] for side in clash.sides)
            sides = [Side(ref[0], lines) for ref, lines in zip(refs, texts, strict=True)]
            line = clash.place.start + 1 if is_present and clash.place is not None else None
            is_whole = clash.place is None and not clash.key
            found.setdefault((clash.sides, clash.key), Disputed(sides, line, is_whole))
    return list(found.values())


def _contender(history: History, edit: Edit, note: Note, with_text: bool) -> Contender:
    saved, stands = edit.saved / SECOND, (edit.path, edit.blob) == (note.path, note.blob)
    contender = Contender(edit.node, edit.commit, saved, edit.path, not edit.blob, stands)
    if with_text and (text := _text(history, edit, _COMPARED_BYTES)) is not None:
        contender.text = text.decode(errors="replace")
        if (current := _text(history, note, _COMPARED_BYTES)) is not None:
            lines = Comparison(text.splitlines(), current.splitlines()).unified()
            contender.diff = b"\n".join(lines).decode(errors="replace")
    return contender


def _text(history: History, version: Edit | Note, longest: int) -> bytes | None:
    if version.size > longest:
        return None
    data = history.objects.read(version.blob) if version.blob else b""
    return None if b"\0" in data else data


def resolve(
    history: History, author: Author, path: str, keep: Callable[[list[Edit]], Edit | None] | None
) -> None:
    """Commit a resolution. Without `keep`, the note stands as it is.

    `keep` picks a version, or gives None for all the texts.
    """
    if not (note := history.notes.get(path)).conflicts:
        raise LoremeshError(f"{path} has no conflict. See: loremesh conflicts")
    refs = dict.fromkeys(ref for conflict in note.conflicts for ref in conflict.versions)
    versions = sorted(filter(None, map(history.versions.find, refs)), key=lambda edit: edit.order)
    with history.index.transaction():
        blob, size = note.blob, note.size
        if keep and (kept := keep(versions)):
            blob, size = kept.blob, kept.size
        elif keep:
            data = _all_texts(history, note, versions)
            blob, size = history.merges.keep(data), len(data)
        author.commit([[author.change(note, blob, size, cause="resolve")]], {})


def _all_texts(history: History, note: Note, versions: list[Edit]) -> bytes:
    """The note as it stands, with each version's missing lines put in where they were."""
    every: list[Note | Edit] = [note, *versions]
    texts = [_text(history, version, limits.MERGE_BYTES) for version in every]
    if None in texts or not note.path.lower().endswith((".md", ".markdown", ".txt")):
        raise LoremeshError(f"{note.path} is not a text note, so keep one node's version.")
    kept, *others = ((text or b"").splitlines(keepends=True) for text in texts)
    ending = b"\r\n" if kept and kept[0].endswith(b"\r\n") else b"\n"
    for other in others:
        ours, theirs = ([line.rstrip(b"\r\n") for line in lines] for lines in (kept, other))
        for tag, _, end, start, stop in reversed(Comparison(ours, theirs).get_opcodes()):
            if tag in ("replace", "insert"):
                kept[end:end] = [line + ending for line in theirs[start:stop]]
    return b"".join(line if line.endswith(b"\n") else line + ending for line in kept)
