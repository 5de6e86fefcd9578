"""Where a node's vault and workspace were, by the home's other records, if its settings are lost.

Each function gives the setting, or None if the default is right.
"""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_to_bytes

import msgspec

from node.home import Home
from protocol.errors import LoremeshError


def known_vault(home: Home) -> str | None:
    from vault.binding import Binding
    from vault.folder.tree import Folder

    with suppress(OSError, msgspec.DecodeError):
        bound = msgspec.json.decode((home.store / "folder.json").read_bytes(), type=Binding)
        if Folder(home.path / "vault", bound.id).is_marked():  # also after the home has moved
            return None
        return _only(home, "vault", [Path(os.fsdecode(bound.folder))])
    return _only(home, "vault", [])


def known_workspace(home: Home) -> str | None:
    adopted = []
    with suppress(OSError, msgspec.DecodeError):
        for uri in msgspec.json.decode(home.adopted.read_bytes(), type=list[str]):
            adopted.append(Path(os.fsdecode(unquote_to_bytes(uri.removeprefix("file://")))))
    if (home.path / "workspace").is_dir():  # if the home has moved, it is listed by its old path
        adopted = [path for path in adopted if path.name != "workspace" or path.parent.exists()]
        adopted.append((home.path / "workspace").resolve())
    return _only(home, "workspace", list(dict.fromkeys(adopted)))


def _only(home: Home, setting: str, folders: list[Path]) -> str | None:
    """The one folder that is known. With several, or none for a node that has run, ask."""
    default = home.path / setting
    if len(folders) == 1:
        return None if folders[0].resolve() == default.resolve() else str(folders[0])
    if not folders and (default.exists() or not home.index.exists()):
        return None
    choices = f" It has used {' and '.join(map(str, folders))}." if folders else ""
    raise LoremeshError(
        f"{home.config} no longer says where this node's {setting} is.{choices}\n"
        f"Say which folder it is: loremesh init --{setting} DIR"
    )
