"""A node's home: where everything that it stores lives."""

import os
from pathlib import Path

from protocol.errors import LoremeshError

FORMAT = 2  # covers every file in the home


def typed_folder(typed: str) -> Path:
    """Expand a typed folder. An empty one, as from an unset variable, is refused."""
    if not typed.strip():
        raise LoremeshError("A folder's name is empty. Give a path.")
    try:
        return Path(typed).expanduser()
    except RuntimeError:
        raise LoremeshError(f"{typed} names no user's home. Did you mean ~/{typed[1:]}?") from None


class Home:
    def __init__(self, path: Path | str | None = None) -> None:
        chosen = path or os.environ.get("LOREMESH_HOME") or "~/.loremesh"
        self.path = typed_folder(str(chosen)).absolute()
        self.format = self.path / "format"
        self.config = self.path / "config.toml"
        self.last_config = self.path / "config.last.toml"  # a copy, should the other be lost
        self.key = self.path / "node.key"
        self.certificate = self.path / "node.crt"
        self.roster = self.path / "roster.json"
        self.read_only = self.path / "read-only"  # tells the tools what the roster says
        self.addresses = self.path / "addresses.json"
        self.reports = self.path / "reports.db"
        self.store = self.path / "store.git"
        self.index = self.path / "index.db"
        self.lock = self.path / "node.lock"
        self.endpoint = self.path / "api.json"
        self.log = self.path / "node.log"
        self.service_log = self.path / "service.log"  # what launchd catches of a failed start
        self.suggested_settings = self.path / "suggested-obsidian-settings"
        self.notified = self.path / "notified.json"
        self.memory = self.path / "memory"  # backups, audit log and indexes of the workspace
        self.adopted = self.memory / "adopted.json"

    def check_format(self) -> None:
        """Refuse a home from a newer release. Call it before anything is read or written."""
        found = self.format.read_bytes().strip() if self.format.exists() else b"%d" % FORMAT
        if not found.isdigit():
            raise LoremeshError(
                f"{self.format} is damaged. Delete it, unless a newer Loremesh has used this home."
            )
        if int(found) > FORMAT:
            raise LoremeshError(
                f"{self.path} has format {found.decode()}, from a newer Loremesh; this one reads "
                f"format {FORMAT}. Nothing was changed. Upgrade Loremesh to use it."
            )
