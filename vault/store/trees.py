"""Git trees, built in memory so that a save starts no process."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable

from protocol.commits import object_id
from protocol.limits import MIB

EMPTY_TREE = object_id("tree", b"")
_ENTRY = re.compile(rb"\d+ [^\0]+\0.{20}", re.DOTALL)
_FILE, _FOLDER = b"100644 ", b"40000 "
_READ_AT_ONCE = 200
_SLOW_TO_PARSE, _PARSED_TREES = 200, 8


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
    def __init__(self, read: Callable[[str], bytes], cached_bytes: int = 8 * MIB) -> None:
        self._read, self._room = read, cached_bytes
        self._current: dict[str, bytes] = {}
        self._bytes = 0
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
        entries = self._take_entries(tree, made)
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
        self._keep(tree, data)
        if len(entries) > _SLOW_TO_PARSE:
            self._parsed[tree] = entries
            if len(self._parsed) > _PARSED_TREES:
                del self._parsed[next(iter(self._parsed))]
        return tree

    def warm(self, root: str, read_many: Callable[[list[str]], dict[str, bytes]]) -> None:
        """Load the current trees, so that the first save in each folder need not ask git."""
        level = [root] if root != EMPTY_TREE else []
        while level and self._bytes < self._room:
            batch, level = level[:_READ_AT_ONCE], level[_READ_AT_ONCE:]
            for tree, data in read_many(batch).items():
                self._keep(tree, data)
                if _FOLDER in data:
                    level += (e[-20:].hex() for e in _ENTRY.findall(data) if e.startswith(_FOLDER))

    def _take_entries(self, tree: str, made: dict[str, bytes]) -> list[bytes]:
        """The tree is about to be replaced, so it leaves the caches."""
        if tree == EMPTY_TREE:
            return []
        data = self._current.pop(tree, b"")
        self._bytes -= len(data)
        parsed = self._parsed.pop(tree, None)
        return parsed or _ENTRY.findall(data or made.get(tree) or self._read(tree))

    def _keep(self, tree: str, data: bytes) -> None:
        self._bytes += len(data) - len(self._current.pop(tree, b""))
        self._current[tree] = data
        while self._bytes > self._room:
            self._bytes -= len(self._current.pop(next(iter(self._current))))
