"""File events on macOS and elsewhere, through watchdog."""

import os
from collections.abc import Callable

from watchdog import events
from watchdog.observers import Observer

# Opening and reading are left out, as our own reads would echo back.
_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
_LOST = 0x7  # FSEvents' flags MustScanSubDirs, UserDropped and KernelDropped
_Callback = Callable[[list[bytes], list[int], list[int], list[int]], None]


class Observed(events.FileSystemEventHandler):
    def __init__(
        self, root: str, hint: Callable[[list[str]], None], wanted: Callable[[str], bool]
    ) -> None:
        """Start watching. `root` must be a real path, as macOS reports those."""
        self._root, self._hint, self._wanted = root, hint, wanted
        self._observer = Observer()
        self._observer.schedule(self, root, recursive=True, event_filter=_KINDS)
        for emitter in self._observer.emitters:
            if hasattr(emitter, "events_callback"):  # macOS's
                emitter.events_callback = self._minding_losses(emitter.events_callback)
        self._observer.start()

    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in (self._observer, *self._observer.emitters))

    def stop(self) -> None:
        self._observer.stop()
        self._observer.join()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        is_lost = isinstance(event, events.EventsLostEvent)
        paths = [self._root] if is_lost else filter(None, (event.src_path, event.dest_path))
        depth = self._root.count("/") + 1  # not its length: macOS may spell it in another form
        names = ["/".join(os.fsdecode(path).split("/")[depth:]) for path in paths]
        self._hint([name for name in names if self._wanted(os.path.dirname(name))])

    def _minding_losses(self, callback: _Callback) -> _Callback:
        """Ask for a rescan when FSEvents has dropped events, which watchdog passes over."""

        def take(paths: list[bytes], inodes: list[int], flags: list[int], ids: list[int]) -> None:
            if any(flag & _LOST for flag in flags):
                self._hint([""])
            callback(paths, inodes, flags, ids)

        return take
