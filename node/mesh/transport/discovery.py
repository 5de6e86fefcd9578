"""mDNS. It gives hints of where nodes are, and never any trust."""

import asyncio
import ipaddress
import logging
import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import ifaddr
from zeroconf import Error as ZeroconfError
from zeroconf import InterfaceChoice, ServiceStateChange, Zeroconf
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from node.mesh.transport.addresses import is_loopback, join_address
from node.waiting import wait_until_set

log = logging.getLogger("mesh")
SERVICE = "_loremesh._tcp.local."
_POLL_SECONDS, _REPEAT_SECONDS = 3, 20
_MOST_SIGHTINGS, _MOST_LOOKUPS, _MOST_ADDRESSES = 1000, 100, 8
_MOST_PER_NODE = 4  # its twin, and what crashes left
_NODE_ID = re.compile(r"[0-9a-f]{32}")


class Sighting(NamedTuple):
    node: str
    addresses: list[str]


class _LoopbackZeroconf(Zeroconf):
    """Sends only to loopback. Zeroconf hears on every interface, and answers some by unicast."""

    def async_send(self, out: Any, addr: str | None = None, *args: Any, **kw: Any) -> None:
        if addr is None or is_loopback(addr):
            super().async_send(out, addr, *args, **kw)


def local_hosts() -> set[str]:
    ips = (ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips)
    return {ip if isinstance(ip, str) else ip[0] for ip in ips}


def advertised_hosts(listen: str | None, hosts: set[str]) -> list[str]:
    """Choose which of this machine's hosts to tell other nodes."""
    if only := _specific(listen):
        return [only]
    return sorted(host for host in hosts if "." in host and not is_loopback(host)) or ["127.0.0.1"]


def _specific(listen: str | None) -> str | None:
    """The address to listen on, or None if the setting means all of them."""
    return listen if listen and not ipaddress.ip_address(listen).is_unspecified else None


class Discovery:
    def __init__(
        self,
        listen: str | None,
        port: int,
        instance: str,
        *,
        enabled: bool,
        on_change: Callable[[], None],
        is_anyone_missing: Callable[[], bool],
    ) -> None:
        self.listen, self.port, self.instance = _specific(listen), port, instance
        self._on_change, self._is_anyone_missing = on_change, is_anyone_missing
        self.keeps_to_loopback = is_loopback(self.listen or "")
        self._enabled = enabled
        self.sightings: dict[str, Sighting] = {}
        self.hosts = local_hosts()
        self.trouble: str | None = None
        self._node: str | None = None
        self._advertised: AsyncServiceInfo | None = None
        self._lookups: dict[str, asyncio.Task[None]] = {}
        self._zeroconf: AsyncZeroconf | None = None
        self._browser: AsyncServiceBrowser | None = None
        self._wake = asyncio.Event()

    def advertise(self, node: str) -> None:
        self._node = node
        self._wake.set()

    async def run(self) -> None:
        """Advertise and browse until cancelled, polling for changes of this machine's addresses."""
        repeat_at = 0.0
        try:
            while True:
                hosts = local_hosts()
                moved, self.hosts = hosts != self.hosts, hosts
                # An announcement is lost if a cable was out at the time.
                repeat = time.monotonic() >= repeat_at and self._is_anyone_missing()
                is_due = moved or repeat or self._wake.is_set() or not self._browser or self.trouble
                self._wake.clear()
                if self._enabled and is_due:
                    repeat_at = time.monotonic() + _REPEAT_SECONDS
                    await self._announce(moved, repeat)
                if moved:
                    self._on_change()
                await wait_until_set(self._wake, _POLL_SECONDS)
        finally:
            for lookup in self._lookups.values():
                lookup.cancel()
            if self._browser:
                await self._browser.async_cancel()
            if self._zeroconf:
                await self._zeroconf.async_close()

    async def ask_again(self) -> None:
        """Ask at once who is there, with a new browser: an old one asks ever more rarely."""
        if self._zeroconf and self._browser:
            old, self._browser = self._browser, self._browse(self._zeroconf)
            await old.async_cancel()

    def _open(self) -> AsyncZeroconf:
        if self.keeps_to_loopback:  # where zeroconf has no IPv6, and macOS no other address
            return AsyncZeroconf(zc=_LoopbackZeroconf(["127.0.0.1"]))
        return AsyncZeroconf([self.listen] if self.listen else InterfaceChoice.All)

    def _browse(self, zeroconf: AsyncZeroconf) -> AsyncServiceBrowser:
        return AsyncServiceBrowser(zeroconf.zeroconf, SERVICE, handlers=[self._changed])

    async def _announce(self, moved: bool, repeat: bool) -> None:
        try:
            if not self._zeroconf:
                self._zeroconf = self._open()
            if not self._browser:
                # Cancelling a browser that still waits for the start would cancel the start.
                await self._zeroconf.zeroconf.async_wait_for_start()
                self._browser = self._browse(self._zeroconf)
            elif moved:
                await self._zeroconf.async_update_interfaces()
                await self.ask_again()
            elif repeat:  # a look-up that got no answer is not tried again otherwise
                await self.ask_again()
            if self._node:
                await self._publish(self._zeroconf, self._node)
        except (OSError, RuntimeError, ZeroconfError) as error:
            trouble = f"mDNS cannot start ({error}), so members are found only by address."
            if trouble != self.trouble:
                log.warning("%s", trouble)
            self.trouble = trouble
        else:
            self.trouble = None

    async def _publish(self, zeroconf: AsyncZeroconf, node: str) -> None:
        label = f"{node[:12]}-{self.instance}"
        info = AsyncServiceInfo(
            SERVICE,
            f"{label}.{SERVICE}",
            port=self.port,
            properties={"id": node},
            server=f"{label}.local.",
            parsed_addresses=advertised_hosts(self.listen, self.hosts),
        )
        old, self._advertised = self._advertised, info
        if old and old.name == info.name:
            await zeroconf.async_update_service(info)
            return
        if old:
            await zeroconf.async_unregister_service(old)
        # The name is random, so the second of probing for a clash can be skipped.
        await zeroconf.async_register_service(info, cooperating_responders=True)

    def _changed(
        self, zeroconf: Zeroconf, service_type: str, name: str, state_change: ServiceStateChange
    ) -> None:
        if state_change is ServiceStateChange.Removed:
            self.sightings.pop(name, None)
        elif (
            self.instance not in name
            and name not in self._lookups
            and len(self._lookups) < _MOST_LOOKUPS
        ):
            self._lookups[name] = asyncio.create_task(self._look_up(zeroconf, name))

    async def _look_up(self, zeroconf: Zeroconf, name: str) -> None:
        try:
            info = AsyncServiceInfo(SERVICE, name)
            await info.async_request(zeroconf, 3000)
        except ZeroconfError:
            return
        finally:
            del self._lookups[name]
        node = info.decoded_properties.get("id") or ""
        hosts = info.parsed_scoped_addresses()[:_MOST_ADDRESSES]
        if self.keeps_to_loopback:
            hosts = list(filter(is_loopback, hosts))
        if _NODE_ID.fullmatch(node) and info.port and hosts:
            self.sightings.pop(name, None)
            self.sightings[name] = Sighting(node, [join_address(host, info.port) for host in hosts])
            same = [key for key, seen in self.sightings.items() if seen.node == node]
            if len(same) > _MOST_PER_NODE:
                del self.sightings[same[0]]
            if len(self.sightings) > _MOST_SIGHTINGS:
                del self.sightings[next(iter(self.sightings))]
            self._on_change()
