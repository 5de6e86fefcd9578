"""What all of the vault's named methods share."""

from collections.abc import Iterable

from vault.parts import Parts


class Frame:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._history, self.root = parts, parts.history, parts.folder.root
        self._hints: dict[str, None] = {}  # a set that keeps its order
        self._needs_recovery = True

    def hint(self, spellings: Iterable[str]) -> None:
        """Have the next step look at these, as they may have changed; "" is the whole vault."""
        self._hints.update(dict.fromkeys(spellings))
