"""The settings in config.toml."""

import ipaddress
import os
import tomllib
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from node.home import Home, typed_folder
from protocol.errors import LoremeshError
from protocol.limits import NODE_NAME_CHARS

DEFAULT_PORT = 7466
_NEVER_RESET = ("name", "workspace", "vault")
Count = Annotated[int, msgspec.Meta(gt=0)]


def _host_name() -> str:
    return os.uname().nodename.partition(".")[0][:NODE_NAME_CHARS] or "node"


class Config(msgspec.Struct, kw_only=True, frozen=True):
    name: str = msgspec.field(default_factory=_host_name)
    workspace: str = "workspace"  # relative to the home, unless absolute
    vault: str = "vault"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] | None = None
    listen: str | None = None
    peers: tuple[str, ...] = ()
    mdns: bool = True
    api_port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 0
    mirror: str | None = None
    remote_repair: bool = True
    obsidian_settings: bool = False
    notifications: bool = True
    writes_per_minute: Count = 30
    writes_per_hour: Count = 100
    context_tokens: Count = 8000
    context_shares: dict[str, Count] = {}  # file name -> characters

    def __post_init__(self) -> None:
        if self.listen:
            ipaddress.ip_address(self.listen)
        for peer in self.peers:
            split_address(peer)

    def workspace_in(self, home: Home) -> Path:
        return home.path / typed_folder(self.workspace)

    def vault_in(self, home: Home) -> Path:
        return home.path / typed_folder(self.vault)


def split_address(address: str) -> tuple[str, int]:
    """Read HOST:PORT, [IPV6]:PORT or a bare host."""
    host, colon, port = address.rpartition(":")
    if not colon or address.endswith("]") or (":" in host and not host.startswith("[")):
        host, port = address, str(DEFAULT_PORT)
    host = host.strip("[]")
    plain = host and all(c.isalnum() or c in ".-_:%" for c in host)
    if not (plain and port.isdecimal() and 0 < int(port) < 65536):
        raise ValueError(f"{address!r} is not HOST:PORT")
    return host, int(port)


def has_settings(home: Home) -> bool:
    """Whether a node has been set up in this home, even if its config.toml is lost."""
    return any(map(Path.exists, (home.config, home.last_config, home.store / "folder.json")))


def load_config(home: Home) -> Config:
    if not has_settings(home):
        raise LoremeshError(f"There is no node in {home.path}. Make one: loremesh up")
    written = written_settings(home.config)
    return msgspec.convert(written | recalled_settings(home, written), Config)


def written_settings(path: Path) -> dict[str, object]:
    """The settings in a file, once they are known to be valid. A missing file has none."""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for key in settings.keys() - set(Config.__struct_fields__):
            from node.spelling import nearest

            raise ValueError(f"unknown setting {key!r}.{nearest(key, Config.__struct_fields__)}")
        msgspec.convert(settings, Config)
    except FileNotFoundError:
        return {}
    except (ValueError, msgspec.ValidationError) as error:
        raise LoremeshError(f"{path}: {error}") from None
    return settings


def recalled_settings(
    home: Home, written: Mapping[str, object], given: Collection[str] = ()
) -> dict[str, object]:
    """The settings that config.toml has lost, but for those `given` anew.

    A file that is missing or empty has lost them all. In any other, a line taken out means the
    default, unless it said who the node is or where its folders are.
    """
    lost = [key for key in _NEVER_RESET if key not in written and key not in given]
    if (written and not lost) or not has_settings(home):
        return {}
    from node.known_folders import known_vault, known_workspace

    last: dict[str, object] = {}
    with suppress(LoremeshError):
        last = written_settings(home.last_config)
    recalled = {k: v for k, v in last.items() if k in lost or not (written or k in given)}
    for key, find in (("vault", known_vault), ("workspace", known_workspace)):
        if key in lost and key not in recalled and (folder := find(home)):
            recalled[key] = folder
    return recalled


def save_config(home: Home, config: Config) -> None:
    """Save the settings and their copy. A file that has them already keeps its owner's comments."""
    from vault.system.durable import write_file

    settings = {k: v for k, v in msgspec.structs.asdict(config).items() if v not in (None, {})}
    text = msgspec.toml.encode(settings)
    written = written_settings(home.config)
    if not written or msgspec.convert(written, Config) != config:
        write_file(home.config, text)
    if not home.last_config.exists() or home.last_config.read_bytes() != text:
        write_file(home.last_config, text)
