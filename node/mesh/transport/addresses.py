"""Where members were last reached, for networks without multicast."""

import asyncio
import ipaddress
import logging
from collections.abc import Iterable

import msgspec

from node.config import split_address
from node.home import Home
from protocol.wire import Port
from vault.system.durable import write_file

log = logging.getLogger("mesh")
_PER_MEMBER = 6


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _host_of(address: str) -> str | None:
    try:
        return split_address(address)[0]
    except ValueError:
        return None


class _Stored(msgspec.Struct):
    own_port: Port | None = None
    members: dict[str, list[str]] = {}
    last_contact: dict[str, float] = {}
    releases: dict[str, str] = {}  # of Loremesh, at the last contact
    joined_with: str | None = None  # a code that has been used up
    given: str | None = None  # the `--at` of a node that otherwise keeps to loopback


class AddressBook:
    """The stored addresses. They are only hints, which mDNS or `--peer` can supply again."""

    def __init__(self, home: Home) -> None:
        self._path = home.addresses
        try:
            self.stored = msgspec.json.decode(self._path.read_bytes(), type=_Stored)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            self.stored = _Stored()
        self._joined_at: str | None = None
        self._keeps_to_loopback = False
        self._is_unsaved = asyncio.Event()

    def keep_to_loopback(self) -> None:
        """Dial only loopback from now on, and the address where this node joined.

        Such a node sees no other machine by mDNS, so if it joined one, the user named it.
        """
        self._keeps_to_loopback = True
        self.stored.given = self._joined_at or self.stored.given

    def of(self, node: str) -> list[str]:
        return self.stored.members.get(node, [])

    def to_dial(self, node: str) -> list[str]:
        return [
            address
            for address in self.of(node)
            if (host := _host_of(address))
            and (not self._keeps_to_loopback or is_loopback(host) or address == self.stored.given)
        ]

    def reached(self, inviter: str, address: str) -> None:
        """Record the address at which this node has just joined."""
        self._joined_at = address
        self.linked(inviter, address)

    def linked(self, node: str, address: str) -> None:
        """Put an address that has just worked first."""
        if _host_of(address):
            self._set(node, [address, *self.of(node)])

    def heard_of(self, node: str, addresses: Iterable[str], *, over_loopback: bool) -> None:
        """Add addresses from a peer behind the two latest, but not another machine's loopback."""
        usable = [
            address
            for address in addresses
            if (host := _host_of(address)) and (over_loopback or not is_loopback(host))
        ]
        known = self.of(node)
        fresh = [address for address in usable if address not in known]
        self._set(node, [*known[:2], *fresh, *known[2:]])

    def save(self) -> None:
        try:
            write_file(self._path, msgspec.json.encode(self.stored))
        except OSError as error:
            log.warning("Addresses could not be saved: %s", error)

    def save_soon(self) -> None:
        self._is_unsaved.set()

    async def keep_saved(self) -> None:
        """Save whenever `save_soon` asks, at most once a second, until cancelled."""
        while True:
            await self._is_unsaved.wait()
            self._is_unsaved.clear()
            self.save()
            await asyncio.sleep(1)

    def _set(self, node: str, addresses: list[str]) -> None:
        self.stored.members[node] = list(dict.fromkeys(addresses))[:_PER_MEMBER]
