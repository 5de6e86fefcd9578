"""JSON is merged by key, and lists of objects by their `id`. Numbers keep their spelling."""

import json
import re
from codecs import BOM_UTF8
from typing import Any

import msgspec

from vault.merge.threeway import Keys, LastWrite, changed, merge_keys
from vault.merge.versions import Unmergeable

_DEEPEST = 64
_IDS = ("id", "ctime")  # Obsidian's bookmarks have only the time at which each was made
_FIRST_INDENT = re.compile(rb"\n([ \t]*)\S")


class _ById(dict[str, Any]):
    """A list of objects that each have an id of their own."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ById) and super().__eq__(other)


def parse(data: bytes) -> Any:
    def raw(number: str) -> msgspec.Raw:
        return msgspec.Raw(number.encode())

    def by_key(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(value := dict(pairs)) < len(pairs):
            raise Unmergeable
        return value

    try:
        msgspec.json.decode(data := data.removeprefix(BOM_UTF8))  # json.loads lets NaN pass
        return _tree(json.loads(data, parse_int=raw, parse_float=raw, object_pairs_hook=by_key), 0)
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise Unmergeable from None


def _tree(value: Any, depth: int) -> Any:
    if depth > _DEEPEST:
        raise Unmergeable
    if isinstance(value, dict):
        return {key: _tree(inner, depth + 1) for key, inner in value.items()}
    if not isinstance(value, list):
        return msgspec.Raw(b"null") if value is None else value  # None is a missing key
    items = [_tree(item, depth + 1) for item in value]
    for key in _IDS:
        with_id = (item for item in items if type(item) is dict and key in item)
        if len(by_id := _ById((dump(item[key]).decode(), item) for item in with_id)) == len(items):
            return by_id
    return items


def merge(base: Any, left: Any, right: Any, last_write: LastWrite, keys: Keys = ()) -> Any:
    def inner(key: str, old: Any, ours: Any, theirs: Any) -> Any:
        return merge(old, ours, theirs, last_write, (*keys, key))

    if isinstance(left, dict) and type(left) is type(right):
        old = base if type(base) is type(left) else {}
        return type(left)(merge_keys(old, left, right, inner))
    return changed(base, left, right, lambda: last_write(keys))


def dump(value: Any) -> bytes:
    return msgspec.json.encode(_plain(value))


def _plain(value: Any) -> Any:
    if isinstance(value, _ById | list):
        return list(map(_plain, value.values() if isinstance(value, _ById) else value))
    return {k: _plain(v) for k, v in value.items()} if isinstance(value, dict) else value


def render(value: Any, like: bytes) -> bytes:
    """With the indentation and line endings of `like`."""
    data = dump(value)
    if indent := _FIRST_INDENT.search(like):
        lines = msgspec.json.format(data, indent=1).split(b"\n")
        depths = [len(line) - len(line.lstrip(b" ")) for line in lines]
        ending = b"\r\n" if b"\r\n" in like else b"\n"
        data = ending.join(indent[1] * n + line[n:] for n, line in zip(depths, lines, strict=True))
    return data + like[len(like.rstrip()) :]
