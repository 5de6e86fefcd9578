"""The vault's folder. Every path is opened step by step, so no symlink is ever followed.

A path is as history has it, in NFC. A spelling is the same path as this disk has it.
"""

import errno
import os
import stat
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from protocol import limits
from protocol.errors import LoremeshError
from protocol.paths import folders_of, is_hidden, normal
from vault.folder.casing import Aliases, Listings
from vault.system.durable import write_file

OWN = ".loremesh"
TEMPORARY = f"{OWN}/tmp"
SET_ASIDE = f"{OWN}/replaced"
IN_MEMORY = limits.MERGE_BYTES  # a larger file streams
_JUNK = {".DS_Store", "Thumbs.db", "desktop.ini"}
_OPEN_FOLDERS = 64
_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY


def _is_junk(name: str) -> bool:
    return name.removeprefix("._") in _JUNK  # on exFAT, macOS keeps a file's attributes beside it


class Stamp(NamedTuple):
    """A file's status. If it is unchanged, so is the file; size and mtime alone can be put back."""

    inode: int
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def is_renamed(self, before: "Stamp") -> bool:
        """Whether it equals `before` but for its ctime, which a rename changes."""
        return self._replace(changed=before.changed) == before


class FolderGoneError(LoremeshError):
    def __init__(self, root: Path) -> None:
        super().__init__(
            f"The vault folder {root} is missing, or is not the one that was syncing, so sync is "
            "paused and nothing is deleted. It resumes when the folder is back. To use what is "
            "there now and refill it from history, run: loremesh rebind"
        )


class FolderForbiddenError(LoremeshError):
    def __init__(self, root: Path, error: OSError) -> None:
        step = "See that its user owns the folder and those above it."
        if sys.platform == "darwin":
            python = os.path.realpath(sys.executable)
            step = (
                "macOS guards Documents, Desktop, iCloud Drive and other disks. Move the vault, or "
                f"in System Settings, under Privacy & Security, give Full Disk Access to {python}"
            )
        super().__init__(
            f"The node may not open the vault folder {root} ({error.strerror}), so sync is paused "
            f"and nothing is deleted. {step}"
        )


class Folder:
    def __init__(self, root: Path, vault_id: str) -> None:
        self.root, self._id = root, vault_id.encode()
        self.temporary = root / TEMPORARY
        self._marker = root / OWN / "id"
        self._open: dict[str, int] = {}
        self.listings = Listings(lambda spelling: os.listdir(self._folder(spelling, False)))
        self.aliases = Aliases(root / OWN / "aliases.json")
        self.ignores_case, self._device = False, 0

    def mark(self) -> None:
        self.temporary.mkdir(parents=True, exist_ok=True)
        write_file(self.root / OWN / ".gitignore", b"*\n")  # for a vault with its own .git
        write_file(self._marker, self._id)

    def is_marked(self) -> bool:
        """Whether this is the folder that was syncing. LoremeshError if we may not look."""
        try:
            with open(self._marker, "rb", buffering=0) as marker:
                return marker.read(len(self._id) + 1) == self._id
        except PermissionError as error:
            raise FolderForbiddenError(self.root, error) from None
        except OSError:
            return False

    def require_marker(self) -> None:
        if not self.is_marked():
            raise FolderGoneError(self.root)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Open the folder, if it is the marked one. The methods below need it open."""
        self.require_marker()
        self.ignores_case = os.path.exists(f"{self.root}/{OWN}/ID")
        if self.ignores_case:
            self.aliases.load()
        self._open[""] = os.open(self.root, _DIRECTORY)
        try:
            self._device = os.fstat(self._open[""]).st_dev
            yield
        finally:
            self._forget_folders()
            os.close(self._open.pop(""))

    def parent(self, spelling: str, *, create: bool = False) -> tuple[int, str]:
        """The open folder that holds a file, valid until the next call, and the file's name."""
        if len(self._open) > _OPEN_FOLDERS:
            self._forget_folders()
        folder, _, name = spelling.rpartition("/")
        return self._folder(folder, create), name

    def status(self, spelling: str) -> os.stat_result | None:
        """What is at a spelling, or None if nothing is. OSError if that cannot be known."""
        try:
            folder, name = self.parent(spelling)
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status if not self.ignores_case or self._is_exact(spelling) else None

    def open(self, spelling: str) -> int:
        folder, name = self.parent(spelling)
        return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)

    def entries(self, spelling: str) -> list[tuple[str, os.stat_result | None]]:
        """A folder's contents without its hidden paths. No status means that it is unreadable."""
        prefix = f"{spelling}/" if spelling else ""
        found: list[tuple[str, os.stat_result | None]] = []
        with os.scandir(self.parent(prefix)[0]) as listing:
            for entry in listing:
                if not is_hidden(prefix + entry.name):
                    known_as = self.aliases.alias(prefix + entry.name)
                    try:
                        found.append((known_as, entry.stat(follow_symlinks=False)))
                    except OSError:
                        found.append((known_as, None))
        return found

    def meant_by(self, hints: Collection[str]) -> list[str]:
        """The spellings to look at for these events, which may have the case that was typed."""
        if not self.ignores_case:
            return list(hints)
        found = dict.fromkeys([*hints, *map(self.listings.respell, hints)])
        return [*found, *self.aliases.within(found)]

    def spell(self, path: str) -> str:
        """Where a new file goes: into the folders that exist, whatever their Unicode form."""
        if path.isascii():
            return path
        spelling = ""
        for name in path.split("/"):
            names = set() if name.isascii() else self.listings.names(spelling)
            forms = set() if name in names else names
            name = next((form for form in forms if normal(form) == name), name)
            spelling = f"{spelling}/{name}" if spelling else name
        return spelling

    def make_folders(self, spelling: str, modes: Sequence[int]) -> None:
        """Make the folders that a file lacks. `modes` go with the innermost, and only restrict."""
        wanted = [*[0o777] * spelling.count("/"), *modes]
        folders = folders_of(spelling)
        for folder, mode in zip(folders, wanted[len(wanted) - len(folders) :], strict=True):
            with suppress(FileExistsError):
                above, name = self.parent(folder)
                os.mkdir(name, mode | stat.S_IRWXU, dir_fd=above)
                self.listings.forget()

    def folder_modes(self, spelling: str) -> list[int]:
        """The modes of the folders above a file, outermost first."""
        return [os.fstat(self.parent(f"{top}/")[0]).st_mode & 0o777 for top in folders_of(spelling)]

    def remove_if_empty(self, spelling: str) -> bool:
        """Remove a folder that holds nothing but junk and empty folders. True if it is gone."""
        try:
            if not self.status(spelling):
                return True
            if not (inside := self._empty_folders(spelling)):
                return False
            for folder in reversed(inside):
                descriptor = self.parent(f"{folder}/")[0]
                for junk in filter(_is_junk, os.listdir(descriptor)):
                    with suppress(FileNotFoundError):
                        os.unlink(junk, dir_fd=descriptor)
                self._forget_folders()
                above, name = self.parent(folder)
                os.rmdir(name, dir_fd=above)
        except OSError:  # as when a file has just come
            return False
        finally:
            self.listings.forget()
        return True

    def _empty_folders(self, top: str) -> list[str]:
        """A folder and those below it, outer ones first, or none if any holds a user's file."""
        folders = [top]
        for folder in folders:
            with os.scandir(self.parent(f"{folder}/")[0]) as listing:
                for entry in listing:
                    if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                        folders.append(f"{folder}/{entry.name}")
                    elif not _is_junk(entry.name):
                        return []
        return folders

    def rename_folder(self, spelling: str, name: str) -> None:
        self._forget_folders()
        above, old_name = self.parent(spelling)
        os.rename(old_name, name, src_dir_fd=above, dst_dir_fd=above)

    def _folder(self, spelling: str, create: bool) -> int:
        if spelling not in self._open:
            above, _, name = spelling.rpartition("/")
            outer = self._folder(above, create)
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=outer)
            try:
                inner = os.open(name, _DIRECTORY | os.O_NOFOLLOW, dir_fd=outer)
            except NotADirectoryError:
                if stat.S_ISLNK(os.stat(name, dir_fd=outer, follow_symlinks=False).st_mode):
                    raise OSError(errno.ELOOP, "A folder above it is a symlink") from None
                raise
            # No file can be swapped into a mount, and unmounting it would look like a deletion.
            if os.fstat(inner).st_dev != self._device:
                os.close(inner)
                raise OSError(errno.EXDEV, "It is on another file system than the vault")
            self._open[spelling] = inner
        return self._open[spelling]

    def _forget_folders(self) -> None:
        for spelling in [spelling for spelling in self._open if spelling]:
            os.close(self._open.pop(spelling))
        self.listings.forget()

    def _is_exact(self, spelling: str) -> bool:
        """Whether a file goes by this spelling. A disk that ignores case finds it under any."""
        if self.listings.has(spelling):
            return self.aliases.alias(spelling) == spelling
        return self.listings.has(self.aliases.listed(spelling))
