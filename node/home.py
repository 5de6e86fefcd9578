"""A node's home: where everything that it stores lives."""

import os
from pathlib import Path

from protocol.errors import LoremeshError

FORMAT = 1  # covers every file in the home


class Home:
    def __init__(self, path: Path | str | None = None) -> None:
        chosen = path or os.environ.get("LOREMESH_HOME") or "~/.loremesh"
        self.path = Path(chosen).expanduser().absolute()
        self.format = self.path / "format"
        self.config = self.path / "config.toml"
        self.key = self.path / "node.key"
        self.certificate = self.path / "node.crt"
        self.roster = self.path / "roster.json"
        self.addresses = self.path / "addresses.json"
        self.reports = self.path / "reports.db"
        self.store = self.path / "store.git"
        self.index = self.path / "index.db"
        self.lock = self.path / "node.lock"
        self.endpoint = self.path / "api.json"
        self.log = self.path / "node.log"
        self.memory = self.path / "memory"  # backups, audit log and indexes of the workspace

    def check_format(self) -> None:
        """Called before anything is read or written, so that a newer home stays untouched."""
        found = self.format.read_text().strip() if self.format.exists() else str(FORMAT)
        if found != str(FORMAT):
            raise LoremeshError(
                f"{self.path} has format {found}, from a newer Loremesh; this one reads format "
                f"{FORMAT}. Nothing was changed. Upgrade Loremesh to use it."
            )
