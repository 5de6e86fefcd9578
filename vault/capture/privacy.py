"""Holds a changed file that `guards.privacy` finds private."""

from collections.abc import Callable
from functools import partial
from io import BytesIO

from vault.capture.content import Content
from vault.folder.holds import Hold
from vault.guards.archives import packed_lines
from vault.guards.copies import PrivateTexts
from vault.guards.privacy import Screened, Shared, may_add_lines, screen, why_private
from vault.history.edits import Note
from vault.store.staging import Objects


class Privacy:
    def __init__(self, objects: Objects, private: Callable[[], PrivateTexts]) -> None:
        self._objects, self._look_at_workspace = objects, private
        self._private: PrivateTexts | None = None

    def start_batch(self) -> None:
        """Forget what the workspace held, so that the next file is compared with it as it is."""
        self._private = None

    def private(self) -> PrivateTexts:
        if self._private is None:
            self._private = self._look_at_workspace()
        return self._private

    def hold(self, path: str, content: Content, base: Note | None) -> Hold | None:
        """The hold for a file, if it needs one. `base` is what this very file came from."""
        private = self.private()
        found, shared = content.screened or self._screen(content.data or b"", base), None
        if base and base.blob:
            shared = Shared(base.path, base.blob, partial(self._objects.stream_if_here, base.blob))
        if why := why_private(path, content.blob, found, private, shared):
            return Hold("private", f"{why[0].upper()}{why[1:]}.", content.stamp, content.blob)
        return None

    def _screen(self, data: bytes, base: Note | None) -> Screened:
        """Search a small file. An edit is searched for private lines only if it may add one."""
        lines = self.private().lines
        old = self._objects.in_memory(base.blob) if lines and base and base.blob else None
        found = screen([data], lines if not old or may_add_lines(old, data, lines) else frozenset())
        found.private_lines.update(packed_lines(BytesIO(data), len(data), lines))
        return found
