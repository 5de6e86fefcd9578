"""The settings in config.toml."""

import ipaddress
import os
import tomllib
from pathlib import Path
from typing import Annotated

import msgspec

from node.home import Home, typed_folder
from protocol.errors import LoremeshError
from protocol.limits import NODE_NAME_CHARS

DEFAULT_PORT = 7466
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


def load_config(home: Home) -> Config:
    try:
        settings = tomllib.loads(home.config.read_text(encoding="utf-8-sig"))
        if unknown := settings.keys() - set(Config.__struct_fields__):
            from node.spelling import nearest

            key = unknown.pop()
            raise ValueError(f"unknown setting {key!r}.{nearest(key, Config.__struct_fields__)}")
        return msgspec.convert(settings, Config)
    except FileNotFoundError:
        raise LoremeshError(f"There is no node in {home.path}. Make one: loremesh up") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise LoremeshError(f"{home.config}: {error}") from None


def save_config(home: Home, config: Config) -> None:
    from vault.system.durable import write_file

    settings = {k: v for k, v in msgspec.structs.asdict(config).items() if v not in (None, {})}
    write_file(home.config, msgspec.toml.encode(settings))
