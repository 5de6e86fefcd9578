"""What a person does to a vault: resolve conflicts, restore, and release held files."""

from collections.abc import Callable

import msgspec

from protocol import limits
from protocol.commits import SECOND
from protocol.errors import LoremeshError
from protocol.paths import is_within, normal
from vault.folder.records import File
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.history.log import Moment, notes_at, version_at
from vault.review.diff import Comparison
from vault.vault import Vault

_COMPARED_BYTES = 256 * limits.KIB


class Contender(msgspec.Struct):
    node: str
    commit: str
    time: float
    path: str
    deleted: bool
    stands: bool  # the file is this very version now
    text: str | None = None  # left out of a long list, and for what is not short text
    diff: str | None = None  # from this version to the note as it stands


class Listed(msgspec.Struct):
    path: str
    kind: str
    versions: list[Contender]


def conflicts(history: History, path: str | None, detailed: int) -> list[Listed]:
    """The first `detailed` of them come with their texts."""
    found: list[Listed] = []
    for note in history.heads.in_conflict():
        for conflict in note.conflicts if path in (None, note.path) else ():
            edits = [edit for ref in conflict.versions if (edit := history.heads.find(ref))]
            versions = [_contender(history, e, note, len(found) < detailed) for e in edits]
            found.append(Listed(note.path, conflict.kind, versions))
    return found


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


def resolve(vault: Vault, path: str, keep: Callable[[list[Edit]], Edit | None] | None) -> None:
    """`keep` picks a version, or gives None for all the texts. Without it the note stands."""
    history = vault.history
    if not (note := history.heads.note(path)).conflicts:
        raise LoremeshError(f"{path} has no conflict. See: loremesh conflicts")
    refs = dict.fromkeys(ref for conflict in note.conflicts for ref in conflict.versions)
    versions = sorted(filter(None, map(history.heads.find, refs)), key=lambda edit: edit.order)
    with vault.index.transaction():
        blob, size = note.blob, note.size
        if keep and (kept := keep(versions)):
            blob, size = kept.blob, kept.size
        elif keep:
            data = _all_texts(history, note, versions)
            blob, size = history.heads.keep_merged(data), len(data)
        change = vault.author.change(note, blob, size)
        change = msgspec.structs.replace(change, conflicts=(), resolves=note.conflicts)
        vault.author.commit([[change]], {})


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


def restore(vault: Vault, path: str, moment: Moment | None) -> list[str]:
    """Bring back a note, a folder or the vault. With no moment, only undo held mass changes."""
    history = vault.history
    current = {note.path: note for note in history.heads.notes_under(path)}
    then = {p: note for p, note in current.items() if note.blob}
    if moment is not None:
        version = version_at(history, path, moment) if path in current else None
        then = {path: version} if version else notes_at(history, path, moment)
        if not then:
            raise LoremeshError(f"{path or 'The vault'} held nothing then. See: loremesh log")
    changes = []
    for name in sorted(current.keys() | then.keys()):
        note, wanted = current.get(name, Note(name)), then.get(name, Note(name))
        if note.blob != wanted.blob:
            changes.append(vault.author.change(note, wanted.blob, wanted.size))
    _refuse_if_held(vault, {path, *(change.path for change in changes)})
    with vault.changing_holds():
        undone = _undo_mass_changes(vault, path)
        if changes:
            vault.author.commit([[change] for change in changes], {})
    return sorted({*undone, *(change.path for change in changes)})


def _refuse_if_held(vault: Vault, paths: set[str]) -> None:
    """Its bytes are in no commit, so nothing may be written over them."""
    for path in paths.intersection(map(normal, vault.holds.of_kind("private"))):
        raise LoremeshError(
            f"{path} is held, and history lacks what it holds now, so nothing was restored. "
            "Move it out of the vault, or see: loremesh held"
        )


def _undo_mass_changes(vault: Vault, top: str) -> list[str]:
    """What such a file holds, nothing or an old version, is safe to write over."""
    undone = []
    for spelling in vault.holds.of_kind("mass"):
        path, hold = normal(spelling), vault.holds.all[spelling]
        if is_within(path, top):
            if not hold.stamp:
                vault.files.forget([path])
                vault.survey.missing.pop(path, None)
            elif file := vault.files.get(path):
                held = msgspec.structs.replace(file.note, blob=hold.blob, size=hold.stamp.size)
                vault.files.put([File(spelling, hold.stamp, held)])
            vault.holds.lift(spelling)
            undone.append(path)
    vault.doubts.mass.reset()
    return undone


def release(vault: Vault, path: str | None) -> list[str]:
    """Let one held file go out or, with no path, every held mass change."""
    holds = vault.holds.all
    chosen = [s for s in holds if normal(s) == path] if path else vault.holds.of_kind("mass")
    if not chosen:
        raise LoremeshError(
            f"{path or 'No deletion'} is {'not ' * bool(path)}held. See: loremesh held"
        )
    with vault.changing_holds():
        for spelling in chosen:
            if (hold := holds[spelling]).kind in ("unsyncable", "unreadable", "unwritable"):
                raise LoremeshError(f"{path} cannot be released. {hold.reason}")
            vault.intake.released[spelling] = hold.blob
            vault.survey.missing.pop(normal(spelling), None)
            if vault.survey.slowed.pop(spelling, None) is None:  # its hold says that it has waited
                vault.holds.lift(spelling)
    if not path:
        vault.doubts.mass.reset()
    vault.hint(chosen)
    vault.swaps.look_soon()
    return chosen
