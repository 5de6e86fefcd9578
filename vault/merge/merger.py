"""Chooses how a file is merged: by line, by key, by what was appended, or whole."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

from msgspec.structs import replace

from protocol import limits
from protocol.commits import Span
from vault.merge import frontmatter, json_values, notes, recording
from vault.merge.appends import Endings, added_to, appended
from vault.merge.replay import Replay
from vault.merge.text import parse
from vault.merge.threeway import Combine, Contest, ThreeWay, ancestry, changed, newest
from vault.merge.versions import (
    Clash,
    Merged,
    MissingBlob,
    Past,
    Side,
    Unmergeable,
    Version,
    read,
    trunk,
)

JSON = (".json", ".canvas")
# Text formats in which two valid sets of changed lines can add up to an invalid file.
STRUCTURED = (
    *JSON,
    *(".jsonc", ".json5", ".geojson", ".ipynb", ".base"),
    *(".yaml", ".yml", ".toml", ".lock", ".xml", ".plist", ".opml", ".gpx", ".kml"),
    *(".excalidraw", ".excalidraw.md", ".svg", ".drawio", ".tldr", ".graphml", ".mm"),
    *(".pdf", ".ps", ".eps", ".rtf", ".ics", ".vcf", ".eml", ".patch", ".diff"),
    *(".pem", ".asc", ".age"),
)
_NOTES_KEPT = 8
_BASE_BYTES_KEPT = 16 * limits.MIB
Kept = TypeVar("Kept")


class Merger:
    """It remembers its work on the last few notes, which makes it faster and changes no result."""

    def __init__(self, past: Past) -> None:
        self._past = past
        self._kept: dict[tuple[object, ...], Any] = {}

    def forget(self) -> None:
        """Call it when a version, its operations or its bytes are no longer what they were."""
        self._kept.clear()

    def merge(self, path: str, heads: Sequence[Version]) -> Merged:
        """Raises MissingBlob if it must wait."""
        heads = sorted(heads, key=lambda head: head.order)
        if len({head.blob for head in heads}) > 1:
            ways = [self._by_key] if path.lower().endswith(JSON) else []
            if not path.lower().endswith(STRUCTURED):
                ways += [self._by_line, self._by_appends, self._by_endings]
            for way in ways:
                with suppress(Unmergeable):
                    return way(path, heads)
        return self._whole(path, heads)

    def operations(self, path: str, parents: Sequence[Version], data: bytes) -> tuple[Span, ...]:
        """What a save of `data` did to these versions. None at all stands for "replace all"."""
        if not has_lines(path, max([len(data), *(parent.size for parent in parents)])):
            return ()
        with suppress(Unmergeable, MissingBlob):
            if not parents[1:]:
                return recording.on_text(read(parents[0], self._past) if parents else b"", data)
            with (
                suppress(Unmergeable, MissingBlob),
                self._replay(path, parents, self._past) as replay,
            ):
                return recording.on_steps(replay, replay.reach(parents), parse(data))
            for base in (self._whole(path, parents).head, *reversed(parents)):
                with suppress(Unmergeable, MissingBlob):  # any will do, rather than none
                    found = recording.on_text(read(base, self._past), data)
                    number = parents.index(base)
                    return tuple(s if s.start is None else replace(s, parent=number) for s in found)
        return ()

    @contextmanager
    def _keeping(self, key: tuple[object, ...], new: Kept) -> Iterator[Kept]:
        """What an error interrupts is not kept."""
        yield (kept := self._kept.pop(key, new))
        self._kept[key] = kept
        if len(self._kept) > _NOTES_KEPT:
            del self._kept[next(iter(self._kept))]

    @contextmanager
    def _replay(self, path: str, heads: Sequence[Version], past: Past) -> Iterator[Replay]:
        new = Replay(path, trunk(heads, past), past, recording.derive, limits.MERGE_BYTES)
        if isinstance(past, Endings):
            new = Replay(path, new.trunk, past, appended, past.cut + limits.APPENDED_BYTES)
        if self._kept.get(key := (path, type(past)), new).trunk != new.trunk:
            del self._kept[key]
        with self._keeping(key, new) as replay:
            yield replay
            replay.text.cache_clear()

    def _by_line(self, path: str, heads: Sequence[Version]) -> Merged:
        if any(head.size > limits.MERGE_BYTES for head in heads):
            raise Unmergeable
        with self._replay(path, heads, self._past) as replay:
            if any(b"excalidraw-plugin" in frontmatter.split(replay.text(h).lines) for h in heads):
                raise Unmergeable
            data, clashes = notes.merge(replay, replay.reach(heads))
        return Merged(heads[-1], 0, data, tuple(clashes))

    def _by_appends(self, path: str, heads: Sequence[Version]) -> Merged:
        base = trunk(heads, self._past)
        if not base or max(head.size for head in heads) <= limits.MERGE_LINES:
            raise Unmergeable
        endings = Endings(self._past, base, heads)
        with self._replay(path, heads, endings) as replay:
            data, clashes = notes.merge(replay, replay.reach(heads))
        if clashes or endings.cut + len(data) > limits.FILE_BYTES:
            raise Unmergeable
        return Merged(heads[-1], endings.cut, data)

    def _by_endings(self, path: str, heads: Sequence[Version]) -> Merged:
        if max(head.size for head in heads) > limits.MERGE_BYTES:
            for first in heads:
                with suppress(Unmergeable):
                    return added_to(first, [head for head in heads if head != first], self._past)
        raise Unmergeable

    def _by_key(self, path: str, heads: Sequence[Version]) -> Merged:
        @cache
        def value(version: Version) -> Any:
            if version.size > limits.MERGE_BYTES:
                raise Unmergeable
            return json_values.parse(read(version, self._past)) if version.size else {}

        merged, contests = self._three_way((path, "keys"), heads, value, json_values.merge)
        clashes = tuple(
            Clash(self._kind(c), (_json(c.loser, c.lost), _json(c.winner, c.won)), None, c.keys)
            for c in contests
        )
        data = json_values.dump(merged)
        for head in heads:
            if head.size and json_values.dump(value(head)) == data:
                return Merged(head, head.size, clashes=clashes)
        like = read(heads[-1], self._past)
        return Merged(heads[-1], 0, json_values.render(merged, like), clashes)

    def _whole(self, path: str, heads: Sequence[Version]) -> Merged:
        def combine(base: str, left: str, right: str, last_write: Any) -> Any:
            return changed(base, left, right, lambda: last_write(()))

        heads = [head for head in heads if head.size or head.parents] or heads
        blob, contests = self._three_way((path, "whole"), heads, lambda v: v.blob, combine)
        head = next(head for head in heads if head.blob == blob)
        clashes = (Clash(self._kind(c), (Side(c.loser), Side(c.winner))) for c in contests)
        return Merged(head, head.size, clashes=tuple(clashes))

    def _three_way(
        self,
        key: tuple[str, str],
        heads: Sequence[Version],
        value: Callable[[Version], Any],
        combine: Combine,
    ) -> tuple[Any, list[Contest[Version]]]:
        """A head that only repeats what another has left behind, as a backup does, stands down."""
        heads = newest(heads, self._parents)
        for head in heads[::-1]:
            others = [other for other in heads if other is not head]
            left_behind = (v for v in ancestry(others, head, self._parents)[1] if v not in others)
            if others and any(version.blob == head.blob for version in left_behind):
                heads = others
        with self._keeping(key, dict[Any, Any]()) as bases:
            result = ThreeWay(self._parents, lambda v: v, value, combine, bases).merge(heads)
            room = _BASE_BYTES_KEPT // max(heads[-1].size * (key[1] == "keys"), 16 * limits.KIB)
            for old in list(bases)[:-room]:
                del bases[old]
        return result

    def _parents(self, version: Version) -> list[Version]:
        return [self._past.version(parent) for parent in version.parents]

    def _kind(self, contest: Contest[Version]) -> Any:
        related = ancestry([contest.loser], contest.winner, self._parents)[0]
        return "overlap" if related else "both-created"


def has_lines(path: str, size: int) -> bool:
    """Whether a save of this file may need operations."""
    return 0 < size <= limits.MERGE_BYTES and not path.lower().endswith(STRUCTURED)


def _json(version: Version, value: Any) -> Side:
    return Side(version, () if value is None else (json_values.dump(value),))
