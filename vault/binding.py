"""Ties a store to its folder, and sets a history aside."""

import os
import time
from pathlib import Path

import msgspec

from vault.capture.preexisting import Mode
from vault.folder.tree import Folder
from vault.store.git import Store
from vault.store.index import Index
from vault.system.durable import write_file


class Places(msgspec.Struct, frozen=True):
    folder: Path
    store: Path
    index: Path

    @property
    def withheld(self) -> Path:
        return self.index.with_name("withheld.json")

    @property
    def erased(self) -> Path:
        return self.index.with_name("erased.json")


class Binding(msgspec.Struct, frozen=True):
    """Which folder a store belongs to. The folder's marker holds the same id."""

    id: str
    folder: bytes


def bind(places: Places, *, again: bool = False) -> Folder:
    """Create the store and mark the folder, unless that was done before.

    A marker that has gone is never put back unasked: the folder may be an empty mount point.
    """
    record = places.store / "folder.json"
    Store(places.store).create()
    binding = msgspec.json.decode(record.read_bytes(), type=Binding) if record.exists() else None
    here = os.fsencode(places.folder)
    if binding and not again:
        folder = Folder(places.folder, binding.id)
        if binding.folder == here:
            return folder
    if not binding or again or not folder.is_marked():
        (places.store / "adopt").touch()
        binding = Binding(os.urandom(16).hex(), here)
        folder = Folder(places.folder, binding.id)
        folder.mark()
    write_file(record, msgspec.json.encode(Binding(binding.id, here)))
    return folder


def start_over(places: Places, mode: Mode) -> None:
    """Set this history aside, on this disk, to take a peer's. The folder is not touched."""
    aside = places.store.with_name(
        f"earlier-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    )
    aside.mkdir()
    for path in [*places.index.parent.glob(f"{places.index.name}*"), places.store]:
        if path.exists():
            path.rename(aside / path.name)
    index = Index(places.index)
    with index.transaction():
        index.set_fact("earlier_index", str(aside / places.index.name))
        index.set_fact("adopting", mode)
        index.set_fact("awaits_peer", True)
    index.flush()
    index.close()
    if (record := aside / places.store.name / "folder.json").exists():
        places.store.mkdir()
        write_file(places.store / record.name, record.read_bytes())
