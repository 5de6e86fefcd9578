"""Git trees, built in memory so that a save starts no process."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable

from protocol.commits import object_id

EMPTY_TREE = object_id("tree", b"")
_ENTRY = re.compile(rb"\d+ [^\0]+\0.{20}", re.DOTALL)
_FILE, _FOLDER = b"100644 ", b"40000 "
_CACHED_TREES = 128


def _sort_key(entry: bytes) -> bytes:
    """Git orders a folder as if its name ended in a slash."""
    return entry[6:-21] + b"/" if entry.startswith(_FOLDER) else entry[7:-21]


def _take(entries: list[bytes], key: bytes) -> bytes | None:
    at = bisect_left(entries, key, key=_sort_key)
    return entries.pop(at) if at < len(entries) and _sort_key(entries[at]) == key else None


def _put(entries: list[bytes], mode: bytes, name: bytes, target: str) -> None:
    entry = mode + name + b"\0" + bytes.fromhex(target)
    entries.insert(bisect_left(entries, _sort_key(entry), key=_sort_key), entry)


class Trees:
    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._parsed: dict[str, list[bytes]] = {}

    def apply(
        self, tree: str, changes: Iterable[tuple[str, str | None]], made: dict[str, bytes]
    ) -> str:
        """Set each path to a blob, or delete it. New trees are added to `made`.

        A file replaces a folder that is in its way and the reverse, so any changes apply.
        """
        files: dict[bytes, str | None] = {}
        folders: dict[bytes, list[tuple[str, str | None]]] = defaultdict(list)
        for path, blob in changes:
            name, _, below = path.partition("/")
            if below:
                folders[name.encode()].append((below, blob))
            else:
                files[name.encode()] = blob
        entries = list(self._entries(tree, made))
        for file, blob in files.items():
            _take(entries, file)
            if blob:
                _take(entries, file + b"/")
                _put(entries, _FILE, file, blob)
        for folder, inside in folders.items():
            old = _take(entries, folder + b"/")
            new = self.apply(old[-20:].hex() if old else EMPTY_TREE, inside, made)
            if new != EMPTY_TREE:
                _take(entries, folder)
                _put(entries, _FOLDER, folder, new)
        data = b"".join(entries)
        made[tree := object_id("tree", data)] = data
        self._remember(tree, entries)
        return tree

    def _entries(self, tree: str, made: dict[str, bytes]) -> list[bytes]:
        if tree == EMPTY_TREE:
            return []
        entries = self._parsed.pop(tree, None) or _ENTRY.findall(made.get(tree) or self._read(tree))
        self._remember(tree, entries)
        return entries

    def _remember(self, tree: str, entries: list[bytes]) -> None:
        self._parsed[tree] = entries
        if len(self._parsed) > _CACHED_TREES:
            del self._parsed[next(iter(self._parsed))]
