"""The folder of git's packs: how one comes, which to merge, and how one goes.

Git's own `repack --geometric` refuses a store that may lack blobs.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from protocol import limits
from vault.store.pack import NewObject, write_pack
from vault.system.durable import flush, flush_path, write_file

_PACKS_BEFORE_MERGING = 40
_FINISHED_BYTES = 32 * limits.MIB  # a larger pack is not worth copying again


def add(objects: Mapping[str, NewObject], folder: Path) -> None:
    """Write a pack durably. It gets its name last, so that no erasure can overlook its bytes."""
    temporary = folder / f".{os.urandom(6).hex()}.tmp"
    try:
        with open(temporary, "xb", buffering=limits.MIB) as file:
            checksum, index = write_pack(objects, file)
            file.flush()
            flush(file.fileno())
        pack = folder / f"pack-{checksum}.pack"
        promise([pack])
        write_file(pack.with_suffix(".idx"), index, 0o666)
        temporary.replace(pack)
    finally:
        temporary.unlink(missing_ok=True)
    flush_path(folder)


def all_in(folder: Path) -> list[Path]:
    return [pack for pack in folder.glob("pack-*.pack") if pack.with_suffix(".idx").exists()]


def _unfinished(folder: Path) -> list[tuple[int, Path]]:
    sizes = []
    for pack in all_in(folder):
        with suppress(FileNotFoundError):  # another thread is replacing it
            sizes.append((pack.stat().st_size, pack))
    return sorted(pair for pair in sizes if pair[0] < _FINISHED_BYTES)


def are_many(folder: Path) -> bool:
    return len(_unfinished(folder)) >= _PACKS_BEFORE_MERGING


def to_merge(folder: Path) -> list[Path]:
    """The smallest packs: so many that each one left is twice as large as all smaller ones."""
    sizes = _unfinished(folder)
    count = total = 0
    for position, (size, _) in enumerate(sizes, 1):
        if size < 2 * total:
            count = position
        total += size
    return [pack for _, pack in sizes[:count]]


def promise(packs: Iterable[Path]) -> None:
    """Tell git that blobs which these packs name may be elsewhere."""
    for pack in packs:
        if not (mark := pack.with_suffix(".promisor")).exists():
            mark.touch()


def remove(packs: Iterable[Path], folder: Path) -> None:
    """Remove packs whose objects are kept elsewhere."""
    flush_path(folder)
    for pack in packs:
        pack.unlink(missing_ok=True)  # first, so that a crash leaves none of its bytes behind
        for beside in folder.glob(f"{pack.stem}.*"):
            beside.unlink()
    flush_path(folder)


def tidy(folder: Path) -> None:
    """Finish what a crash cut short, and mark the packs of a store that was whole till now."""
    named = {beside.with_suffix(".pack") for beside in folder.glob("pack-*.*")}
    if gone := [pack for pack in named if not pack.exists()]:
        remove(gone, folder)
    promise(all_in(folder))
