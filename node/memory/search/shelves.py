"""Which files are searched and read: the vault's notes, and private memory wherever it is."""

import codecs
import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from node.memory.workspace.inventory import FOLDERS, is_private, private_files
from node.memory.workspace.layout import ARCHIVE
from node.memory.workspace.reading import read_plain
from node.memory.workspace.refusal import RefusedError
from protocol.limits import MIB
from protocol.paths import is_dot_path
from protocol.workspace_limits import INDEXED_FILE_BYTES

MARKDOWN = (".md", ".markdown", ".mdx")
TEXT = (*MARKDOWN, ".txt", ".org", ".rst", ".canvas", ".csv")
INSTALLED = frozenset({"node_modules", "site-packages", "__pycache__"})  # other people's files
_SPELLED_BYTE = re.compile(r"\\x[89a-f][0-9a-f]")  # as `storable` leaves it

Found = dict[str, os.stat_result]
Elsewhere = Mapping[str, Path]  # an agent's own memory folders, by the start of their files' names


class Shelves:
    """Finds the files. In private memory it also finds what stands in the way of reading one:
    a symlink, or a folder that cannot be listed. `obstacle` then says what is wrong.
    """

    def __init__(self, workspace: Path, vault: Path) -> None:
        self.workspace, self.vault = workspace, vault

    def in_vault(self, path: str) -> Found:
        """The notes at or under `path`. Dot-paths and symlinks are not shared."""
        found = _walk(self.vault, path, TEXT, enters=lambda _: True)
        return {
            name: status
            for name, status in found
            if stat.S_ISREG(status.st_mode) and name == storable(name)
        }

    def in_memory(self, *, archive: bool) -> Found:
        """The files that the spec knows: some at the top, and all text in its own folders."""

        def enters(folder: str, name: str) -> bool:
            return archive or f"{folder}/{name}" != ARCHIVE

        found = {}
        for name, entry in private_files(self.workspace, archive=False):
            if name.partition("/")[0] not in FOLDERS:
                with suppress(OSError):
                    found[name] = entry.stat(follow_symlinks=False)
        for folder in FOLDERS:
            for name, status in _walk(self.workspace / folder, "", TEXT, partial(enters, folder)):
                found[f"{folder}/{name}"] = status
        return self._once(self.workspace, found)

    def in_workspace(self, path: str = "") -> Found:
        """The rest of the workspace's Markdown, at or under `path`."""
        found = _walk(self.workspace, path, MARKDOWN, enters=self._is_own_folder)
        others = {name: status for name, status in found if not is_private(name)}
        return self._once(self.workspace, others)

    def in_folders(self, folders: Elsewhere) -> Found:
        """The Markdown in an agent's own folders, but for those that are searched anyway."""
        found: Found = {}
        for start, folder in folders.items():
            if not self._is_searched(folder):
                files = self._once(folder, dict(_walk(folder, "", MARKDOWN, lambda _: True)))
                found |= {storable(start) + name: status for name, status in files.items()}
        return found

    def is_shared(self, name: str) -> bool:
        """Whether this path of the workspace is the vault, or lies in it."""
        for folder in (Path(name), *Path(name).parents[:-1]):
            with suppress(OSError, ValueError):
                if os.path.samefile(self.workspace / folder, self.vault):
                    return True
        return False

    def _is_own_folder(self, name: str) -> bool:
        parts = name.split("/")
        return parts[0] not in FOLDERS and INSTALLED.isdisjoint(parts) and not self.is_shared(name)

    def _once(self, root: Path, found: Found) -> Found:
        """Leave out the symlinks whose text is found under its own name."""
        return {
            storable(name): status
            for name, status in found.items()
            if not (stat.S_ISLNK(status.st_mode) and self._is_searched(root / name))
        }

    def _is_searched(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        for root in (self.vault.resolve(), self.workspace.resolve()):
            if real.is_relative_to(root):
                name = "/".join(real.relative_to(root).parts)
                is_note = os.path.isfile(real) and name.lower().endswith(MARKDOWN)
                return (is_note or os.path.isdir(real)) and (is_private(name) or is_own(name))
        return False


def is_own(name: str) -> bool:
    """Whether a path of the workspace is neither hidden nor part of an installed package."""
    return not is_dot_path(name) and INSTALLED.isdisjoint(name.split("/"))


def place_in(folders: Elsewhere, name: str) -> tuple[Path, str] | None:
    """The folder that holds a file of this name, and the file's path inside it."""
    for start, folder in folders.items():
        if name.startswith(start):
            return folder, name.removeprefix(start)
    return None


def obstacle(name: str, status: os.stat_result) -> str | None:
    """Why a file that was found cannot be read, as far as shows without opening it."""
    if stat.S_ISLNK(status.st_mode):
        return "it is a symlink, which tools do not follow"
    if stat.S_ISDIR(status.st_mode):
        return "the folder cannot be listed"
    if not stat.S_ISREG(status.st_mode):
        return "it is not a regular file"
    if status.st_size > INDEXED_FILE_BYTES:
        return f"it is larger than {INDEXED_FILE_BYTES // MIB} MiB"
    if _SPELLED_BYTE.search(name):
        return "its name is not UTF-8"
    return None


def read_note(path: str, status: os.stat_result) -> tuple[str, str | None]:
    """A file's text; or none, and why."""
    if problem := obstacle(path, status):
        return "", problem
    try:
        data = read_plain(path, INDEXED_FILE_BYTES) or b""
    except OSError as error:
        return "", str(error.strerror).lower()
    except RefusedError:
        return "", "it changed while it was read"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "", "it is UTF-16; save it as UTF-8"
    return data.decode("utf-8-sig", "replace").replace("\0", " "), None


def storable(name: str) -> str:
    """The name with any bytes that are not UTF-8 spelled out, as SQLite and JSON hold no such."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def _walk(
    root: Path, path: str, endings: tuple[str, ...], enters: Callable[[str], bool]
) -> Iterator[tuple[str, os.stat_result]]:
    """At or under `path`: files with these endings, symlinks to folders, and closed folders."""
    above = os.path.dirname(path)
    if above and not (
        enters(above) and os.path.realpath(root / above) == str(root.resolve() / above)
    ):
        return
    waiting = [path]
    while waiting:
        name = waiting.pop()
        place = f"{root}/{name}"
        try:
            status = os.lstat(place)
        except OSError:
            continue
        is_link = stat.S_ISLNK(status.st_mode)
        if not (stat.S_ISDIR(status.st_mode) or (is_link and os.path.isdir(place))):
            if name.lower().endswith(endings):
                yield name, status
        elif not name or enters(name):
            listed = None if is_link else _listed(place, endings)
            if listed is not None:
                waiting += [f"{name}/{entry}" for entry in listed] if name else listed
            else:
                yield name or ".", status


def _listed(folder: str, endings: tuple[str, ...]) -> list[str] | None:
    """The names worth a look in a folder, or None if it cannot be listed."""
    try:
        with os.scandir(folder) as entries:
            return [
                entry.name
                for entry in entries
                if entry.name[0] != "."
                and (entry.name.lower().endswith(endings) or entry.is_symlink() or entry.is_dir())
            ]
    except OSError:
        return None
