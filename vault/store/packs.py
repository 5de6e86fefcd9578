"""The folder of git's packs: which to merge, and how one goes.

Git's own `repack --geometric` refuses a store that may lack blobs.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from protocol import limits
from vault.system.durable import flush_path

_PACKS_BEFORE_MERGING = 40
_FINISHED_BYTES = 32 * limits.MIB  # a larger pack is not worth copying again


def all_in(folder: Path) -> list[Path]:
    return [index.with_suffix(".pack") for index in folder.glob("pack-*.idx")]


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
    packs = all_in(folder)
    if gone := [pack for pack in packs if not pack.exists()]:
        remove(gone, folder)
    promise(pack for pack in packs if pack not in gone)
