"""What some edits add up to, worked out without writing anything."""

from collections.abc import Callable, Sequence

from protocol.commits import Conflict, object_id
from vault.history.commits import History
from vault.history.edits import Edit, Note, sources
from vault.history.settle import Content, settle


class Recalled(Note, frozen=True):
    """A version of a note. A merge that the store lacks brings its bytes along."""

    data: bytes | None = None


def recall(history: History, path: str, edits: Sequence[Edit]) -> Recalled:
    """The merge of these edits. It has no blob if none of them has."""
    heads = sources(edits)
    if len({head.blob for head in heads}) < 2:
        return Recalled(path, heads[0].blob, heads[0].size) if heads else Recalled(path)
    stood = history.heads.stood.find(heads)
    if stood and history.heads.once_held(path, stood[0]) and not history.objects.absent(stood[:1]):
        return Recalled(path, *stood)
    merged = history.merges.result(path, heads)
    if merged.kept == merged.head.size and not merged.data:
        return Recalled(path, merged.head.blob, merged.head.size)
    start = b"".join(history.objects.stream(merged.head.blob)) if merged.kept else b""
    data = start[: merged.kept] + merged.data
    return Recalled(path, object_id("blob", data), len(data), data=data)


def recall_all(
    history: History, heads: Sequence[Edit], is_folder: Callable[[str], bool]
) -> list[Recalled]:
    """The notes that were there while these were the heads."""
    past = _Past(history)
    notes = (note for note in settle(heads, is_folder, past) if note.blob)
    return [Recalled(n.path, n.blob, n.size, 0, n.heads, data=past.made.get(n.blob)) for n in notes]


def read(history: History, version: Note | Edit) -> bytes:
    """The bytes of a version that fits in memory. A deletion has none."""
    if isinstance(version, Recalled) and version.data is not None:
        return version.data
    return history.objects.read(version.blob) if version.blob else b""


def keep(history: History, version: Note) -> None:
    """Put a version's bytes in the store, if it brought them along. Call it in a transaction."""
    if isinstance(version, Recalled) and version.data is not None:
        history.merges.keep(version.data, history.notes.get(version.path))


class _Past:
    def __init__(self, history: History) -> None:
        self._history = history
        self.made: dict[str | None, bytes | None] = {}

    def merge(self, path: str, heads: Sequence[Edit]) -> Content:
        merged = recall(self._history, path, heads)
        self.made[merged.blob] = merged.data
        return merged.blob, merged.size, []

    def is_resolved(self, conflict: Conflict) -> bool:
        return True
