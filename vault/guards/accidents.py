"""Spots changes that are more likely an accident than a wish. Pure: it is handed the time."""

import re
from collections.abc import Collection

_WINDOW_SECONDS = 60
_MASS_FILES, _MASS_SHARE, _SMALLEST_VAULT = 20, 0.1, 5
_ECHO_REPLY_SECONDS, _ECHO_ROUNDS = 10, 8
ECHO_PAUSE_SECONDS = 60
_FRONTMATTER = re.compile(rb"\A(?:\xef\xbb\xbf)?---\r?\n.*?\n---", re.DOTALL)


class MassGuard:
    """Counts files deleted, emptied or put back to an old version, across batches of events."""

    def __init__(self) -> None:
        self._recent: dict[str, float] = {}
        self._gone: set[str] = set()

    def is_mass(self, paths: Collection[str], files: int, held: set[str], now: float) -> bool:
        """Count these paths, and say whether the last minute's changes are a mass.

        `files` includes those `held` in an earlier mass change, which are as good as gone.
        """
        self._recent = {p: at for p, at in self._recent.items() if now - at < _WINDOW_SECONDS}
        self._recent.update(dict.fromkeys(paths, now))
        self._gone = (self._gone & self._recent.keys()) - set(paths)
        count, total = len(self._recent), files + len(self._gone)
        left = total - len(held - self._recent.keys())
        return (count > _MASS_FILES and count > left * _MASS_SHARE) or (
            count >= left and total >= _SMALLEST_VAULT
        )

    def deleted(self, paths: Collection[str]) -> None:
        self._gone.update(paths)

    def reset(self) -> None:
        self._recent.clear()


class EchoGuard:
    """Spots two plugins that rewrite each other's frontmatter, which they would do for ever."""

    def __init__(self) -> None:
        self._written: dict[str, float] = {}
        self._rounds: dict[str, int] = {}

    def written(self, paths: Collection[str], now: float) -> None:
        """Record that a peer's version has replaced these files."""
        for path in paths:
            self._written.pop(path, None)
            self._written[path] = now
        while self._written:
            oldest = next(iter(self._written))
            if now - self._written[oldest] < 3 * ECHO_PAUSE_SECONDS:
                break
            del self._written[oldest]
            self._rounds.pop(oldest, None)

    def follows_a_write(self, path: str, now: float) -> bool:
        return path in self._written and now - self._written[path] < _ECHO_REPLY_SECONDS

    def is_echo(self, path: str, before: bytes, after: bytes) -> bool:
        if _body(before) != _body(after):
            self._rounds.pop(path, None)
            return False
        self._rounds[path] = self._rounds.get(path, 0) + 1
        return self._rounds[path] >= _ECHO_ROUNDS


def _body(note: bytes) -> list[bytes]:
    return _FRONTMATTER.sub(b"", note).split()
