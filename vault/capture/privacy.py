"""Holds a changed file that `guards.privacy` finds private."""

from collections.abc import Callable, Iterable
from functools import partial

from vault.capture.content import Content
from vault.folder.holds import Hold
from vault.guards.copies import PrivateTexts
from vault.guards.privacy import Shared, screen, why_private
from vault.history.edits import Note


class Privacy:
    def __init__(
        self, stream: Callable[[str], Iterable[bytes]], private: Callable[[], PrivateTexts]
    ) -> None:
        self._stream, self._look_at_workspace = stream, private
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
        found = content.screened or screen([content.data or b""], private.lines)
        shared = None
        if base and base.blob:
            shared = Shared(base.path, base.blob, partial(self._stream, base.blob))
        if why := why_private(path, content.blob, found, private, shared):
            return Hold("private", f"{why[0].upper()}{why[1:]}.", content.stamp, content.blob)
        return None
