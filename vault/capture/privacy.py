"""Decides whether a file's content may leave this node."""

import time
import zlib
from collections.abc import Callable, Container

import msgspec

from vault.capture.content import Content
from vault.folder.holds import Hold
from vault.folder.tree import IN_MEMORY
from vault.guards.secrets import credentials, private_name
from vault.history.edits import Note
from vault.store.index import Index, encode

_KEPT_SECONDS = 30 * 86400
_SHORTEST_LINE, _LINES_KEPT = 16, 64


class Privacy:
    def __init__(
        self,
        index: Index,
        read: Callable[[str], bytes],
        private_blobs: Callable[[], Container[str]],
    ) -> None:
        self._index, self._read, self._find_private = index, read, private_blobs
        self._private: Container[str] | None = None
        index.execute("DELETE FROM copies WHERE seen < ?", [time.time() - _KEPT_SECONDS])
        rows = index.execute("SELECT blob, lines FROM copies")
        self._copies = {blob: msgspec.msgpack.decode(data, type=set[int]) for blob, data in rows}

    def start_batch(self) -> None:
        """Forget what the workspace held, so that the next file is compared with it as it is."""
        self._private = None

    def hold(self, path: str, content: Content, base: Note | None) -> Hold | None:
        """Why a file must stay here, if it must.

        `base` is the shared note that this very file came from. What the mesh already has, be it
        the name or the credential, is not held again.
        """
        if self._private is None:
            self._private = self._find_private()
        if content.blob in self._private and not (base and base.blob == content.blob):
            self._remember(content)
            reason = "It is a copy of, or a link to, a private file of the workspace."
        elif self._copies and content.data and self._adds_a_copy(content.data, base):
            reason = (
                "It holds much of a private file of the workspace that was copied into the vault."
            )
        elif private_name(path) and not (base and base.blob and base.path == path):
            reason = "It bears the name of a private memory file."
        elif content.credentials and content.credentials - credentials(self._shared(base)):
            reason = "It holds a credential, such as a private key or a token."
        else:
            return None
        return Hold("private", reason, content.stamp, content.blob)

    def _shared(self, base: Note | None) -> bytes:
        return self._read(base.blob) if base and base.blob and base.size <= IN_MEMORY else b""

    def _remember(self, copy: Content) -> None:
        """Remember a private file that was copied into the vault, so that no edit frees it."""
        if lines := set(sorted(_fingerprints(copy.data or b""))[:_LINES_KEPT]):
            row = (copy.blob, time.time(), encode(lines))
            self._index.execute("REPLACE INTO copies VALUES (?, ?, ?)", row)
            self._copies[copy.blob] = lines

    def _adds_a_copy(self, data: bytes, base: Note | None) -> bool:
        """Whether it adds half of such a file's lines to what the mesh has."""
        added = _fingerprints(data) - _fingerprints(self._shared(base))
        return any(2 * len(lines & added) >= len(lines) for lines in self._copies.values())


def _fingerprints(data: bytes) -> set[int]:
    """Hashes of the long lines. Headings and short lines come from templates that notes share."""
    lines = map(bytes.strip, data.splitlines())
    return {zlib.crc32(line) for line in lines if len(line) >= _SHORTEST_LINE and line[:1] != b"#"}
