"""Follows `.loremeshignore`. A new pattern applies at once; an old one ends only on purpose.

Editors and scripts leave the file missing, empty or half written on the way to saving it. So every
text that it has had stays in force, until a text that is not empty has stood for a while.
"""

import re

from protocol.errors import LoremeshError
from vault.folder.ignore import IGNORE_FILE, Ignore, patterns
from vault.folder.tree import Folder, Stamp
from vault.folder.withheld import Withheld
from vault.system.openers import Openers

_STEADY_SECONDS = 5.0
_WANTS_SETTINGS = re.compile(r"^!(?:\*\*)?/?\.obsidian\b", re.MULTILINE)


class IgnoreFile:
    def __init__(self, folder: Folder, withheld: Withheld, *, with_settings: bool) -> None:
        self._folder, self._withheld = folder, withheld
        self._path = folder.root / IGNORE_FILE
        self._stamp: Stamp | None = Stamp(0, 0, 0, 0)  # that of no file, so that it is read
        self._text: str | None = None
        self.rules = Ignore(*withheld.ignore, with_settings=with_settings)
        self.steady_at: float | None = None  # when its text replaces the earlier ones

    @property
    def trouble(self) -> str | None:
        """What to tell the user, if the file does not do what it seems to."""
        if not self.rules.with_settings and _WANTS_SETTINGS.search(self._text or ""):
            return (
                f"A pattern in {IGNORE_FILE} cannot bring back .obsidian/. To sync Obsidian's "
                "settings, run: loremesh init --obsidian-settings"
            )
        if self._text is None or self._text.strip() or not any(map(patterns, self.rules.texts)):
            return None
        return (
            f"{IGNORE_FILE} is {'empty' if self._stamp else 'missing'}, so its last rules still "
            "apply. To drop them and share those files, save it with only a comment, like: # none"
        )

    def read(self, now: float) -> Ignore:
        """The rules that should apply now. Call `apply` if they are not those in force."""
        stamp = Stamp.of(self._path.stat()) if self._path.is_file() else None
        texts = self.rules.texts or [""]
        if stamp != self._stamp:
            self._text = text = self._read() if stamp else ""
            if text.strip() and text not in texts:
                texts = [*(old for old in texts if not _only_adds(old, text)), text]
            rules = self._rules(texts)  # first, as it may refuse a pattern
            self._stamp = stamp
            self.steady_at = now + _STEADY_SECONDS if text.strip() and texts != [text] else None
            return rules
        if self._text and self.steady_at is not None and now >= self.steady_at:
            is_open = self._is_being_written()
            self.steady_at = now + _STEADY_SECONDS if is_open else None
            texts = texts if is_open else [self._text]
        return self._rules(texts)

    def apply(self, rules: Ignore) -> None:
        """Put rules in force. They apply even if they cannot be saved."""
        self.rules = rules
        self._withheld.keep_ignore(rules.texts)

    def _rules(self, texts: list[str]) -> Ignore:
        ignores_case = self._folder.ignores_case
        is_same = (texts, ignores_case) == (self.rules.texts, self.rules.ignores_case)
        if is_same:
            return self.rules
        return Ignore(*texts, ignores_case=ignores_case, with_settings=self.rules.with_settings)

    def _read(self) -> str:
        try:
            return self._path.read_text("utf-8-sig")
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError:  # a pattern that is misread would let its files go out
            raise LoremeshError(f"Sync is paused until {IGNORE_FILE} is saved as UTF-8.") from None

    def _is_being_written(self) -> bool:
        with self._path.open("rb") as file:
            return bool(Openers().write_to(file.fileno()))


def _only_adds(old: str, new: str) -> bool:
    """Whether the new text ignores all that the old one does."""
    before, after = patterns(old), patterns(new)
    is_extended = after[: len(before)] == before
    return is_extended and not any(pattern.startswith("!") for pattern in after[len(before) :])
