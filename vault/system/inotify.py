"""Linux's file events, read directly.

watchdog pairs up moves in time that grows with the square of a burst, which more than doubled a
first sync, and spends a watch on every folder of a vault's own .git. Hints need neither.
"""

import errno
import os
import select
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from vault.system.libc import checked, libc

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED_FROM, _MOVED_TO = 0x2, 0x4, 0x8, 0x40, 0x80
_CREATE, _DELETE, _DELETE_SELF, _MOVE_SELF = 0x100, 0x200, 0x400, 0x800
_OVERFLOW, _IGNORED, _ONLY_FOLDER, _NO_FOLLOW, _IS_FOLDER = 0x4000, 0x8000, 2**24, 2**25, 2**30
_WRITES = _MODIFY | _ATTRIB | _CLOSE_WRITE | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
_EVENT = struct.Struct("iIII")  # watch, mask, cookie, length of the name
_BURST_WAKES, _BURST_GAP_MILLISECONDS, _GATHER_SECONDS = 20, 2, 0.01


class Inotify:
    """Passes events to `hint` as they come, on a thread of its own."""

    def __init__(
        self, root: str, hint: Callable[[list[str]], None], wanted: Callable[[str], bool]
    ) -> None:
        self._hint = hint
        self._queue = EventQueue(root, wanted)
        try:
            self._stop_reader, self._stop_writer = os.pipe()
        except OSError:
            self._queue.close()
            raise
        self._thread = threading.Thread(target=self._run, name="inotify", daemon=True)
        self._thread.start()

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        os.close(self._stop_writer)  # which wakes the thread
        self._thread.join()
        os.close(self._stop_reader)
        self._queue.close()

    def _run(self) -> None:
        ready = select.poll()
        for source in (self._queue, self._stop_reader):
            ready.register(source, select.POLLIN)
        # At the watch limit this thread ends, and starting the next one reports why.
        with suppress(OSError):
            in_a_row = 0
            while all(descriptor != self._stop_reader for descriptor, _ in ready.poll()):
                self._hint(self._queue.take())
                in_a_row = in_a_row + 1 if ready.poll(_BURST_GAP_MILLISECONDS) else 0
                if in_a_row > _BURST_WAKES:  # each would interrupt the thread that takes the hints
                    time.sleep(_GATHER_SECONDS)


class EventQueue:
    """The kernel's events for a folder, and for the folders below it that are `wanted`."""

    def __init__(self, root: str, wanted: Callable[[str], bool]) -> None:
        self._root, self._wanted = root, wanted
        self._folders: dict[int, str] = {}  # watch -> spelling, with its closing slash
        self._events = checked(libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK))
        try:
            self._watch("")
        except OSError:
            self.close()
            raise

    def fileno(self) -> int:
        return self._events

    def close(self) -> None:
        os.close(self._events)

    def take(self) -> list[str]:
        """The paths that the next events name, or none if no event waits. "" is the root."""
        with suppress(BlockingIOError):
            while not (paths := self._read(os.read(self._events, 2**16))):
                pass
            return paths
        return []

    def _read(self, events: bytes) -> list[str]:
        """The paths that these events name. The watches follow folders as they come and go."""
        hints, offset = [], 0
        while offset < len(events):
            watch, mask, _, length = _EVENT.unpack_from(events, offset)
            offset += _EVENT.size + length
            name = os.fsdecode(events[offset - length : offset].rstrip(b"\0"))
            if mask & _OVERFLOW:
                self._watch("")
                hints.append("")
            elif mask & _IGNORED:
                self._folders.pop(watch, None)
            elif (folder := self._folders.get(watch)) is not None:
                if folder and not name:
                    continue  # about a subfolder itself, which its parent reports too
                spelling = folder + name
                hints.append(spelling)
                if mask & _IS_FOLDER and name and self._wanted(spelling):
                    self._follow(f"{spelling}/", mask)
        return hints

    def _follow(self, folder: str, mask: int) -> None:
        if mask & _MOVED_FROM:
            for watch in [w for w, known in self._folders.items() if known.startswith(folder)]:
                libc.inotify_rm_watch(self._events, watch)
                del self._folders[watch]
        elif mask & (_CREATE | _MOVED_TO | _ATTRIB):
            self._watch(folder)

    def _watch(self, top: str) -> None:
        """Watch `top` and the folders under it that are wanted.

        Each is watched before it is listed, so none made meanwhile is missed.
        """
        waiting = [top]
        while waiting:
            folder = waiting.pop()
            path = os.fsencode(f"{self._root}/{folder}".removesuffix("/"))
            mask = _WRITES | _ONLY_FOLDER | (_NO_FOLLOW if folder else _DELETE_SELF | _MOVE_SELF)
            try:
                self._folders[checked(libc.inotify_add_watch(self._events, path, mask))] = folder
                with os.scandir(path) as entries:
                    names = [e.name for e in entries if e.is_dir(follow_symlinks=False)]
                below = (folder + os.fsdecode(name) for name in names)
                waiting += (f"{spelling}/" for spelling in below if self._wanted(spelling))
            except OSError as error:
                if not folder or error.errno == errno.ENOSPC:
                    raise
