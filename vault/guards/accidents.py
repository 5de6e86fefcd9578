"""Spots changes that are more likely an accident than a wish. Pure: it is handed the time."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Literal, NamedTuple

from protocol.commits import SECOND
from vault.guards.same_note import body

_WINDOW_SECONDS = 60
_MASS_FILES, _MASS_SHARE, _SMALLEST_VAULT = 20, 0.1, 5
_ECHO_REPLY_SECONDS, _ECHO_ROUNDS = 10, 8
ECHO_PAUSE_SECONDS = 60
_DAY = 86400 * SECOND
_MOSTLY, _PHRASE_LETTERS = 1.5, 16
_BACKDATED = SECOND // 4  # an editor may take this long between writing and renaming
_LINK = re.compile(r"\[\[[^\[\]\n]*\]\]|\[[^\[\]\n]*\]\([^()\n]*\)")
_WORD = re.compile(r"[\u0e00-\u0eff\u2e80-\u9fff]|\w+")  # some scripts have no spaces

# What a save does to a file. "reworded" is no harm alone, but is held with a mass of the others.
Harm = Literal["emptied", "replaced", "put back to an old version", "cut down", "reworded"]


def harm_of(before: bytes | None, after: bytes | None, *, is_old_version: bool) -> Harm | None:
    """What replacing a text destroys. A text is None if it is too large to compare.

    Links do not count as text, so renaming one throughout the vault is harmless. So is a return
    to an old version that mostly gives text back, as it repairs a loss.
    """
    if after == b"":
        return "emptied"
    if before is not None and after is not None and after.startswith(before):
        return None
    if before is None or after is None or b"\0" in before:
        return "put back to an old version" if is_old_version else "reworded"
    old, new = before.splitlines(), after.splitlines()
    removed, added = set(old).difference(new), set(new).difference(old)
    old_words, new_words = _words(removed), _words(added)
    lost, gained = _letters(old_words - new_words), _letters(new_words - old_words)
    if not lost:
        return None
    if is_old_version and gained <= _MOSTLY * lost:
        return "put back to an old version"
    if lost >= _MOSTLY * gained and (len(removed) > len(added) or lost >= _PHRASE_LETTERS):
        return "cut down"
    return "reworded"


def keeps_every_line(before: bytes, after: bytes) -> bool:
    """Whether the new text has all of the old one's lines, in their order."""
    rest = map(bytes.split, after.splitlines())
    return all(words in rest for words in map(bytes.split, before.splitlines()) if words)


def _words(lines: set[bytes]) -> Counter[str]:
    text = b"\n".join(lines).decode(errors="replace")
    return Counter(_WORD.findall(_LINK.sub(" link ", text)))


def _letters(words: Counter[str]) -> int:
    return sum(len(word) * count for word, count in words.items())


def is_backdated(*, modified: int, arrived: int, replaced: int) -> bool:
    """Whether a file that `arrived` bears an mtime from before the version that it `replaced`.

    A tool that keeps a file's mtime may round it down, to the millisecond or to the second.
    """
    rounding = SECOND if modified % SECOND == 0 else SECOND // 1000
    return modified <= replaced - rounding and modified < arrived - _BACKDATED


class Run(NamedTuple):
    """The files that were deleted or emptied over up to a day, however slowly. In nanoseconds."""

    began: int = 0
    ends: int = 0
    files: int = 0


def extend_run(run: Run, changed: Collection[int], left: int, now: int) -> tuple[Run, bool]:
    """Add files to a run, by when each last changed, and say whether they make it a mass.

    A file that came during the run does not count, so an inbox can be emptied for ever.
    """
    if not run.began <= now < run.ends:
        run = Run(now, now + _DAY)
    count = run.files + sum(at <= run.began for at in changed)
    if count > run.files and _is_many(count, left + run.files):
        return run._replace(ends=now + _DAY), True
    return run._replace(files=count), False


def _is_many(count: int, total: int) -> bool:
    return count > _MASS_FILES and count > total * _MASS_SHARE


class MassGuard:
    """Counts the files that were deleted or harmed in the last minute, across batches of events."""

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
        return _is_many(count, left) or (count >= left and total >= _SMALLEST_VAULT)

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
        if body(before).split() != body(after).split():
            self._rounds.pop(path, None)
            return False
        self._rounds[path] = self._rounds.get(path, 0) + 1
        return self._rounds[path] >= _ECHO_ROUNDS
