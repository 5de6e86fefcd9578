"""A copy, outside the index, of what this node keeps back: its ignore rules and held content.

The index and the store can be lost, or set aside by a join. Neither may free a file.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from vault.folder.holds import Hold
from vault.system.durable import write_file


class _Saved(msgspec.Struct, frozen=True):
    ignore: list[str] = []  # the texts of the ignore file that are in force
    holds: dict[str, Hold] = {}


class Withheld:
    def __init__(self, path: Path) -> None:
        self._path, self._saved = path, _Saved()
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self._saved = msgspec.json.decode(path.read_bytes(), type=_Saved)

    @property
    def ignore(self) -> list[str]:
        return self._saved.ignore

    @property
    def holds(self) -> Mapping[str, Hold]:
        return self._saved.holds

    def keep_ignore(self, texts: list[str]) -> None:
        self._keep(_Saved(texts, self._saved.holds))

    def keep_holds(self, holds: Mapping[str, Hold]) -> None:
        self._keep(_Saved(self.ignore, {s: hold for s, hold in holds.items() if hold.is_lasting}))

    def _keep(self, saved: _Saved) -> None:
        if saved != self._saved:
            write_file(self._path, msgspec.json.encode(saved))
            self._saved = saved
