"""Turns what an agent needs into changes to its files, and remembers them for undoing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from node.home import Home
from node.memory.connect.additions import Added, Addition, merge, parse, with_addition
from node.memory.workspace.locks import write_lock
from node.memory.workspace.reading import read_plain
from node.memory.write.backups import Backups
from node.memory.write.rewrite import rewrite
from protocol.errors import LoremeshError
from vault.system.durable import write_file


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
        with _reading(file):
            after, added = merge(file, before, wanted, earlier)
        ours += added
        if after != before:
            changes.append(FileChange(file, before, after))
    if dry_run:
        return changes

    def merged(file: str, old: bytes | None) -> bytes | None:
        with _reading(file):
            text, _ = merge(file, _text(file, old), wanted, earlier)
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
    """Whether the settings have the addition, even if the owner has changed it since."""
    text = _text(addition.file, read_plain(Path(addition.file).resolve()))
    with _reading(addition.file):
        return with_addition(text, addition, known=True)[0] == text


def _record(home: Home, agent: str) -> Path:
    return home.memory / f"connected-{agent}.json"


def settings_in(file: Path) -> Any:
    with _reading(str(file)):
        return parse(_text(str(file), read_plain(file.resolve()))).value


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()


def _text(file: str, data: bytes | None) -> str | None:
    try:
        return None if data is None else data.decode()
    except UnicodeDecodeError:
        raise LoremeshError(f"{file} is not UTF-8 text. Nothing was changed.") from None


@contextmanager
def _reading(file: str) -> Iterator[None]:
    """Name the file in an error about its text."""
    try:
        yield
    except ValueError as error:
        raise LoremeshError(f"Cannot read {file}: {error}. Nothing was changed.") from None
