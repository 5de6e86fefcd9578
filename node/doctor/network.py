"""Checks of multicast, and of why a member is not connected."""

import asyncio
import ipaddress
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import ifaddr

from node.config import Config
from node.daemon.status import Peer
from node.doctor.local_network import check_local_network
from node.doctor.result import Result
from node.mesh.transport.discovery import Discovery, advertised_hosts, local_hosts

_GROUP = ("224.0.0.251", 5353)
_ECHO_SECONDS, _LISTEN_SECONDS = 0.5, 3
_IFF_MULTICAST = 0x1000
_WITHOUT_IT = "Or do without: loremesh up --no-mdns --peer HOST:PORT"


def check_network(config: Config, peers: list[Peer]) -> Iterator[Result]:
    unseen = [
        peer
        for peer in peers
        if not (peer.seen_by_mdns or config.peers) and peer.address and _is_on_our_lan(peer.address)
    ]
    # A sighting outlasts a laptop that went to sleep, so ask afresh.
    stranded = [peer for peer in peers if peer.state == "offline" and peer.seen_by_mdns]
    on_a_mac = sys.platform == "darwin"
    offline = [peer for peer in peers if peer.state == "offline"] if on_a_mac else []
    to_ask = {peer.id for peer in unseen + stranded + offline} if config.mdns else set()
    answering = asyncio.run(_who_answers(config, to_ask)) if to_ask else set()
    if on_a_mac and (barred := check_local_network(peers, answering)):
        yield barred
        return
    hears_nobody = not answering and not any(peer.seen_by_mdns for peer in peers)
    yield _check_multicast(config, unseen if hears_nobody else [])
    for peer in peers:
        yield _check_member(peer, peer.id in answering)


def _check_multicast(config: Config, unseen: list[Peer]) -> Result:
    if not config.mdns:
        return Result("multicast", "ok", "mDNS is off, so members are found by address.")
    hosts = [host for host in advertised_hosts(config.listen, local_hosts()) if "." in host]
    if hosts and not any(map(_hears_itself, hosts)):
        text = f"Multicast is blocked on this machine: an mDNS packet on {hosts[0]} is dropped."
        return Result(
            "multicast", "problem", text, f"Allow UDP 5353 in its firewall. {_WITHOUT_IT}"
        )
    if unseen:
        text = (
            f"{unseen[0].label} is on this network but is not heard by mDNS. Multicast is blocked "
            "between you, or it has mDNS off, so a change of address could part you."
        )
        fix = f"Allow multicast on the router and UDP 5353 on that machine. {_WITHOUT_IT}"
        return Result("multicast", "problem", text, fix)
    return Result("multicast", "ok", "mDNS works on this machine.")


def _check_member(peer: Peer, answers_mdns: bool) -> Result:
    if peer.state != "offline":
        return Result("member", "ok", f"{peer.label} is reachable at {peer.address}.")
    failure = f" ({peer.dial_failure})" if peer.dial_failure else ""
    if answers_mdns:
        text = f"{peer.label} is seen by mDNS but is not reachable{failure}."
        fix = "Open its TCP port in its firewall, and turn off client isolation on the router."
        return Result("member", "problem", text, fix)
    if peer.relayed_by:
        text = f"{peer.label} has no direct link{failure}, and syncs through {peer.relayed_by}."
        return Result("member", "note", text)
    fix = (
        "If it is running, it is on another network or multicast is blocked. Give its address: "
        "loremesh up --peer HOST:PORT"
    )
    return Result("member", "note", f"{peer.label} is offline{failure}.", fix)


def _hears_itself(host: str) -> bool:
    """Whether an mDNS packet sent on this address comes back.

    An empty query with no hops to live passes the firewall both ways and leaves no machine.
    """
    query, interface = os.urandom(2) + bytes(10), socket.inet_aton(host)
    deadline = time.monotonic() + _ECHO_SECONDS
    with socket.socket(type=socket.SOCK_DGRAM) as probe, suppress(OSError):
        for option in (socket.SO_REUSEADDR, socket.SO_REUSEPORT):
            probe.setsockopt(socket.SOL_SOCKET, option, 1)
        probe.bind(_GROUP)
        membership = socket.inet_aton(_GROUP[0]) + interface
        probe.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        probe.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, interface)
        probe.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, b"\0")
        probe.sendto(query, _GROUP)
        while (left := deadline - time.monotonic()) > 0:
            probe.settimeout(left)
            if probe.recv(len(query)) == query:
                return True
    return False


async def _who_answers(config: Config, members: set[str]) -> set[str]:
    """Browse afresh for a few seconds, and return those of the members that answer."""
    changed = asyncio.Event()
    discovery = Discovery(
        config.listen,
        port=0,
        instance=os.urandom(4).hex(),
        enabled=True,
        on_change=changed.set,
        is_anyone_missing=lambda: False,
    )
    heard: set[str] = set()
    async with asyncio.TaskGroup() as tasks:
        browsing = tasks.create_task(discovery.run())
        with suppress(TimeoutError):
            async with asyncio.timeout(_LISTEN_SECONDS):
                while heard != members:
                    await changed.wait()
                    changed.clear()
                    heard |= members & {seen.node for seen in discovery.sightings.values()}
        browsing.cancel()
    return heard


def _is_on_our_lan(host: str) -> bool:
    address = ipaddress.ip_address(host)
    return not address.is_loopback and any(
        address in ipaddress.ip_network(f"{ip.ip}/{ip.network_prefix}", strict=False)
        for adapter in ifaddr.get_adapters()
        for ip in adapter.ips
        if ip.is_IPv4 and _carries_multicast(adapter.name)
    )


def _carries_multicast(interface: str) -> bool:
    """Whether an interface can multicast. A WireGuard tunnel looks like a LAN, and cannot."""
    flags = Path("/sys/class/net", interface, "flags")
    if flags.exists():
        return bool(int(flags.read_text(), 16) & _IFF_MULTICAST)
    return not interface.startswith("utun")
