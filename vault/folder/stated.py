"""Lets a tool state that its save was made from the file on disk, so that nothing is guessed."""

import time
from contextlib import suppress
from pathlib import Path

from protocol.commits import object_id
from vault.folder.tree import OWN

_STATED, _KEPT_SECONDS = f"{OWN}/stated", 86400


def state_base(vault: Path, path: str, data: bytes) -> None:
    """Call it just before replacing a note, that is known to be as it was read, with `data`."""
    with suppress(OSError):  # without the mark, the node guesses as for any save
        (vault / _STATED).mkdir(exist_ok=True)
        for mark in (vault / _STATED).iterdir():
            if time.time() - mark.stat().st_mtime > _KEPT_SECONDS:
                mark.unlink()
        _mark(vault, path, object_id("blob", data)).touch()


def is_base_stated(vault: Path, path: str, blob: str) -> bool:
    return _mark(vault, path, blob).exists()


def _mark(vault: Path, path: str, blob: str) -> Path:
    return vault / _STATED / object_id("blob", f"{blob} {path}".encode())
