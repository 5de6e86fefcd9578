"""Turns what an agent needs into changes to its files, and remembers them for undoing."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from node.home import Home
from node.memory.connect import splice
from node.memory.workspace.locks import write_lock
from node.memory.workspace.reading import read_plain
from node.memory.write.backups import Backups
from node.memory.write.rewrite import rewrite
from protocol.errors import LoremeshError
from vault.system.durable import write_file

EMPTY = "{}\n"


class Addition(msgspec.Struct, frozen=True):
    file: str
    keys: tuple[str, ...]  # none: the value is the whole text of a file of ours
    value: Any
    listed: bool = False  # the keys lead to an array, and the value is one of its items


class Added(msgspec.Struct, frozen=True):
    addition: Addition
    existing: int  # how many of the keys were there before; -1 if not even the file was


class FileChange(msgspec.Struct):
    file: str
    before: str | None
    after: str | None


def apply(home: Home, agent: str, wanted: Sequence[Addition], *, dry_run: bool) -> list[FileChange]:
    """Add what is wanted and remove what we added earlier that no longer is."""
    record, earlier = _record(home, agent), recorded(home, agent)
    files = dict.fromkeys(a.file for a in (*wanted, *(added.addition for added in earlier)))
    changes, ours = [], []
    for file in files:  # all are planned before any is written, so a bad one stops everything
        before = _text(file, read_plain(Path(file).resolve()))
        after, added = _merge(file, before, wanted, earlier)
        ours += added
        if after != before:
            changes.append(FileChange(file, before, after))
    if dry_run:
        return changes

    def merged(file: str, old: bytes | None) -> bytes | None:
        text, _ = _merge(file, _text(file, old), wanted, earlier)
        return None if text is None else text.encode()

    with write_lock(home):
        write_file(record, msgspec.json.encode(earlier + [a for a in ours if a not in earlier]))
        for change in changes:
            path = Path(change.file).resolve()  # settings are often links into a dotfiles folder
            keep = partial(Backups(home).save, f"@{agent}/{path.name}")
            rewrite(path, partial(merged, change.file), keep, mode=0o600)
            if change.after is None and path.parent.name == "loremesh":
                _remove_if_empty(path.parent)
        write_file(record, msgspec.json.encode(ours))
    return changes


def recorded(home: Home, agent: str) -> list[Added]:
    """What this node has added to an agent's settings."""
    try:
        return msgspec.json.decode(read_plain(_record(home, agent)) or b"[]", type=list[Added])
    except msgspec.DecodeError:
        raise LoremeshError(f"{_record(home, agent)} is damaged. Delete it.") from None


def is_present(addition: Addition) -> bool:
    text = _text(addition.file, read_plain(Path(addition.file).resolve()))
    return _with(text, addition, known=True)[0] == text


def _record(home: Home, agent: str) -> Path:
    return home.memory / f"connected-{agent}.json"


def settings_in(file: Path) -> Any:
    return _parse(str(file), _text(str(file), read_plain(file.resolve()))).value


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()


def _text(file: str, data: bytes | None) -> str | None:
    try:
        return None if data is None else data.decode()
    except UnicodeDecodeError:
        raise LoremeshError(f"{file} is not UTF-8 text. Nothing was changed.") from None


def _parse(file: str, text: str | None) -> splice.Node:
    try:
        return splice.parse(text if text and text.strip() else EMPTY)
    except ValueError as error:
        raise LoremeshError(f"Cannot read {file}: {error}. Nothing was changed.") from None


def _merge(
    file: str, text: str | None, wanted: Sequence[Addition], earlier: Sequence[Added]
) -> tuple[str | None, list[Added]]:
    ours = [added for added in earlier if added.addition.file == file]
    for added in reversed([added for added in ours if added.addition not in wanted]):
        text = _without(text, added)
        ours.remove(added)
    for addition in (addition for addition in wanted if addition.file == file):
        known = any(added.addition == addition for added in ours)
        changed, existing = _with(text, addition, known=known)
        if changed != text and not known:
            # Containers that an earlier addition made are ours to remove with the last of them.
            made = (a.existing for a in ours if _made_part_of(a, addition))
            ours.append(Added(addition, min([existing, *made])))
        text = changed
    return text, ours


def _made_part_of(added: Added, addition: Addition) -> bool:
    depth = added.existing + 1
    return added.addition.keys[:depth] == addition.keys[:depth]


def _with(text: str | None, addition: Addition, *, known: bool) -> tuple[str | None, int]:
    file, keys, value = addition.file, addition.keys, addition.value
    if not keys:
        if text not in (None, value) and not known:
            raise LoremeshError(f"{file} is not from this node. Remove it, then connect again.")
        return value, -1
    nodes = _parse(file, text).walk(keys)
    existing, last = len(nodes) - 1, nodes[-1]
    place = f"{'.'.join(keys[:existing]) or 'The top level'} in {file}"
    if existing == len(keys) and not addition.listed:
        if last.value != value and not known:
            raise LoremeshError(
                f"{place} is set already, by hand or by another node. Nothing was changed.\n"
                "Remove that entry, then connect again."
            )
        return text, existing
    if not isinstance(last.value, list if existing == len(keys) else dict):
        raise LoremeshError(f"{place} has an unexpected type. Nothing was changed.")
    base = text if text and text.strip() else EMPTY
    if existing == len(keys):
        return (text if value in last.value else splice.insert(base, last, None, value)), existing
    value = [value] if addition.listed else value
    for key in reversed(keys[existing + 1 :]):
        value = {key: value}
    return splice.insert(base, last, keys[existing], value), -1 if text is None else existing


def _without(text: str | None, added: Added) -> str | None:
    addition = added.addition
    if text is None or not addition.keys:
        return None
    nodes = _parse(addition.file, text).walk(addition.keys)
    if len(nodes) <= len(addition.keys):
        return text
    if addition.listed:
        items = [child for child in nodes[-1].children if child.value == addition.value]
        if not items:
            return text
        nodes.append(items[0])
    while len(nodes) - 2 > max(added.existing, 0) and len(nodes[-2].children) == 1:
        nodes.pop()
    text = splice.remove(text, nodes[-2], nodes[-1])
    return None if added.existing < 0 and text == EMPTY else text
