"""Where members were last reached, for networks without multicast."""

import ipaddress
import logging
from collections.abc import Iterable

import msgspec

from node.config import split_address
from node.home import Home
from vault.durable import write_file

log = logging.getLogger("mesh")
_PER_MEMBER = 6


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class _Stored(msgspec.Struct):
    own_port: int | None = None
    members: dict[str, list[str]] = {}
    last_contact: dict[str, float] = {}


class AddressBook:
    """Only hints: losing the file costs nothing that mDNS or `--peer` cannot supply."""

    def __init__(self, home: Home) -> None:
        self._path = home.addresses
        try:
            self.stored = msgspec.json.decode(self._path.read_bytes(), type=_Stored)
        except (FileNotFoundError, msgspec.DecodeError):
            self.stored = _Stored()

    def of(self, node: str) -> list[str]:
        return self.stored.members.get(node, [])

    def reached(self, node: str, address: str) -> None:
        self._set(node, [address, *self.of(node)])

    def heard_of(self, node: str, addresses: Iterable[str], *, over_loopback: bool) -> None:
        """What we saw ourselves comes first. Another machine's loopback is not ours."""
        usable = []
        for address in addresses:
            try:
                if over_loopback or not is_loopback(split_address(address)[0]):
                    usable.append(address)
            except ValueError:
                continue
        known = self.of(node)
        fresh = [address for address in usable if address not in known]
        self._set(node, [*known[:2], *fresh, *known[2:]])

    def save(self) -> None:
        try:
            write_file(self._path, msgspec.json.encode(self.stored))
        except OSError as error:
            log.warning("Addresses could not be saved: %s", error)

    def _set(self, node: str, addresses: list[str]) -> None:
        self.stored.members[node] = list(dict.fromkeys(addresses))[:_PER_MEMBER]
