"""Finds out whether macOS keeps the node off the local network.

Since macOS 15 a launchd agent needs the user's leave to reach the LAN, and without it gets "no
route to host". A command run from Terminal needs none, so doctor's own probes prove nothing about
the node. The sign is that doctor reaches a member to which the node has no route.
"""

import errno
import os
import socket
from collections.abc import Iterable

from node.config import split_address
from node.daemon.status import Peer
from node.doctor.result import Result

_NO_ROUTE = f": {os.strerror(errno.EHOSTUNREACH).lower()}"
_CONNECT_SECONDS = 1
_FIX = (
    "In System Settings, under Privacy & Security, then Local Network, turn on Python, and restart "
    "the service. If Python is not listed, run `loremesh service uninstall`, and keep "
    "`loremesh up` running in Terminal."
)


def check_local_network(peers: Iterable[Peer], answering: set[str]) -> Result | None:
    """`answering` are the members that doctor has just heard by mDNS."""
    for peer in peers:
        is_unheard = peer.id in answering and not peer.seen_by_mdns
        if peer.state == "offline" and (is_unheard or _is_only_the_node_refused(peer)):
            text = f"macOS keeps the node off the local network: Terminal reaches {peer.label}."
            return Result("network", "problem", text, _FIX)
    return None


def _is_only_the_node_refused(peer: Peer) -> bool:
    if not peer.dial_failure or not peer.dial_failure.endswith(_NO_ROUTE):
        return False
    try:
        address = split_address(peer.dial_failure.removesuffix(_NO_ROUTE))
        socket.create_connection(address, _CONNECT_SECONDS).close()
    except (OSError, ValueError):
        return False
    return True
