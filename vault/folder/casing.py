"""On a disk that ignores case, tells the spelling that history has from the one that the disk has.

A peer's `projects/log.md` lands in an existing `Projects/`. The disk then lists it as
`Projects/log.md`, which must not be taken for a rename. So the file keeps the peer's spelling as an
alias, under which it opens just as well.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from protocol.paths import normal
from vault.system.durable import write_file


def folded(name: str) -> str:
    return normal(name).casefold()


class Listings:
    """The names in folders, as the disk spells them. Call `forget` after any change."""

    def __init__(self, read: Callable[[str], list[str]]) -> None:
        self._read = read
        self._names: dict[str, set[str]] = {}
        self._folded: dict[str, dict[str, str]] = {}

    def forget(self) -> None:
        self._names.clear()
        self._folded.clear()

    def names(self, folder: str) -> set[str]:
        if folder not in self._names:
            try:
                self._names[folder] = set(self._read(folder))
            except OSError:
                return set()
        return self._names[folder]

    def has(self, spelling: str) -> bool:
        """Whether the disk spells it just so."""
        above, _, name = spelling.rpartition("/")
        return name in self.names(above) and (not above or self.has(above))

    def respell(self, spelling: str) -> str:
        """A spelling with the case that the disk has, as far as it exists."""
        above, _, name = spelling.rpartition("/")
        above = above and self.respell(above)
        if name not in (names := self.names(above)):
            if above not in self._folded:
                self._folded[above] = {folded(found): found for found in names}
            name = self._folded[above].get(folded(name), name)
        return f"{above}/{name}" if above else name


class Aliases:
    """They are kept in the vault's own folder, so that they outlast the index."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._by_listed: dict[str, str] = {}
        self._by_alias: dict[str, str] = {}
        self._is_loaded = False

    def load(self) -> None:
        if not self._is_loaded:
            with suppress(FileNotFoundError, msgspec.DecodeError):
                self._take(msgspec.json.decode(self._path.read_bytes(), type=dict[str, str]))
            self._is_loaded = True

    def alias(self, listed: str) -> str:
        """The spelling that a file goes by, given the one that the disk lists."""
        return self._by_listed.get(listed, listed)

    def listed(self, alias: str) -> str:
        return self._by_alias.get(alias, alias)

    def within(self, spellings: Iterable[str]) -> list[str]:
        """The aliases of the files that the disk lists at or below any of these."""
        tops = tuple(f"{spelling}/" for spelling in spellings)
        return [alias for listed, alias in self._by_listed.items() if f"{listed}/".startswith(tops)]

    def update(self, by_listed: Mapping[str, str]) -> None:
        """Give files their aliases. A file that is given its listed spelling loses its alias."""
        given = set(by_listed.values())
        kept = {listed: alias for listed, alias in self._by_listed.items() if alias not in given}
        aliases = {
            listed: alias for listed, alias in {**kept, **by_listed}.items() if listed != alias
        }
        if aliases != self._by_listed:
            write_file(self._path, msgspec.json.encode(aliases))
            self._take(aliases)

    def _take(self, by_listed: dict[str, str]) -> None:
        self._by_listed = by_listed
        self._by_alias = {alias: listed for listed, alias in by_listed.items()}
