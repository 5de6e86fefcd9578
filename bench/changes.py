"""Changes to a vault, each ready to be made, so that only making it is timed."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from bench.notes import Files, write_files


class Change(NamedTuple):
    make: Callable[[Path], object]  # given the vault's folder
    result: Mapping[str, bytes | None]  # None for a file that is gone


def written(files: Files, *, truncate: bool = False) -> Change:
    return Change(lambda folder: write_files(folder, files, truncate=truncate), files)


def patched(files: Files, path: str, offset: int, data: bytes) -> Change:
    """Write only these bytes of a file. At its end, that is an append."""

    def make(folder: Path) -> None:
        with (folder / path).open("r+b") as file:
            file.seek(offset)
            file.write(data)

    old = files[path]
    return Change(make, {path: old[:offset] + data + old[offset + len(data) :]})


def renamed(files: Files, old: str, new: str) -> Change:
    """Rename a file or a folder."""
    moved = [path for path in files if path == old or path.startswith(f"{old}/")]
    arrived = {new + path.removeprefix(old): files[path] for path in moved}
    return Change(
        lambda folder: os.rename(folder / old, folder / new), {**dict.fromkeys(moved), **arrived}
    )


def deleted(path: str) -> Change:
    return Change(lambda folder: (folder / path).unlink(), {path: None})
