"""Watches folders from outside, asleep in inotify until the kernel reports a file."""

import ctypes
import os
import select
import struct
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

_libc = ctypes.CDLL(None, use_errno=True)
_CLOSED, _OPENED, _MOVED_IN, _CREATED = 0x8, 0x20, 0x80, 0x100
_MOVED_OUT, _DELETED = 0x40, 0x200
_OVERFLOW, _IS_FOLDER = 0x4000, 0x40000000
_EVENT = struct.Struct("iIII")


class _Inotify:
    """Dot-paths, where the tools keep their own files, are left out."""

    def __init__(self, roots: Iterable[Path], wanted: int) -> None:
        self._roots, self._wanted = list(roots), wanted
        self._folders: dict[int, str] = {}
        self._descriptor = _checked(_libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        self._poll = select.poll()
        self._poll.register(self._descriptor, select.POLLIN)
        for root in self._roots:
            self._watch(str(root))

    def close(self) -> None:
        os.close(self._descriptor)

    def _watch(self, top: str) -> list[str]:
        """Returns the files that are there already."""
        mask = self._wanted | _CREATED | _MOVED_IN
        watch = _checked(_libc.inotify_add_watch(self._descriptor, os.fsencode(top), mask))
        self._folders[watch], files = top, []
        for entry in list(os.scandir(top)):
            if not entry.name.startswith("."):
                files += self._watch(entry.path) if entry.is_dir() else [entry.path]
        return files

    def _read(self) -> list[str]:
        """The files of every event that is waiting. A folder that moved away ends with "/"."""
        files: list[str] = []
        with suppress(BlockingIOError):
            while data := os.read(self._descriptor, 2**16):
                at = 0
                while at < len(data):
                    watch, mask, _, length = _EVENT.unpack_from(data, at)
                    at += _EVENT.size + length
                    if mask & _OVERFLOW:
                        raise RuntimeError("The kernel dropped file events.")
                    name = data[at - length : at].rstrip(b"\0").decode()
                    if not name or name.startswith("."):
                        continue
                    path = f"{self._folders[watch]}/{name}"
                    if not mask & _IS_FOLDER:
                        files += [path] if mask & self._wanted else []
                    elif mask & (_CREATED | _MOVED_IN):
                        with suppress(FileNotFoundError):  # it has gone again
                            files += self._watch(path)
                    elif mask & _MOVED_OUT:
                        files.append(f"{path}/")
        return files


class Reads(_Inotify):
    def __init__(self, root: Path) -> None:
        super().__init__([root], _OPENED)

    def opened(self) -> set[str]:
        """The files that any program opened since the last call."""
        return {os.path.relpath(path, self._roots[0]) for path in self._read()}


class Arrivals(_Inotify):
    def __init__(self, roots: Iterable[Path]) -> None:
        super().__init__(roots, _CLOSED | _MOVED_IN | _MOVED_OUT | _DELETED)

    def wait(self, files: Mapping[str, bytes | None], patience: float = 90) -> float:
        """When, by `perf_counter`, the last of the files arrived in the last of the folders.

        A file given as None must go.
        Bytes are compared only once every file has been seen, so comparing is not timed.
        It gives up after `patience` seconds in which none arrived.
        """
        wanted = {f"{root}/{path}": data for root in self._roots for path, data in files.items()}
        unseen, unchecked = set(wanted), set[str]()
        last = time.perf_counter()
        while unseen or unchecked:
            if not unseen:
                unseen = {path for path in unchecked if _content(path) != wanted[path]}
                unchecked = set()
            left = last + patience - time.perf_counter()
            if unseen and left < 0:
                raise TimeoutError(f"{len(unseen)} files did not arrive, such as {min(unseen)}")
            self._poll.poll(1000 * left if unseen else 0)
            events = self._read()
            if moved := tuple(path for path in events if path.endswith("/")):
                events += [path for path in wanted if path.startswith(moved)]
            if seen := wanted.keys() & events:
                last = time.perf_counter()
                unseen -= seen
                unchecked |= seen
        return last


def _content(path: str) -> bytes | None:
    with suppress(FileNotFoundError):
        return Path(path).read_bytes()
    return None


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(code := ctypes.get_errno(), f"inotify: {os.strerror(code)}")
    return result
