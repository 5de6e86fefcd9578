"""Runs every check, and asks the node what it knows."""

from collections.abc import Iterator

import msgspec

from node.client import NotRunningError, call, find_endpoint
from node.config import Config
from node.daemon.healing import remedy
from node.daemon.status import Status
from node.doctor import machine
from node.doctor.network import check_network
from node.doctor.result import Result
from node.home import Home
from node.setup import AlreadyRunningError, sole_use
from protocol.errors import LoremeshError
from vault.store.git import Store

_MORE_WATCHES = (
    "Run: sudo sysctl fs.inotify.max_user_watches=1048576 fs.inotify.max_user_instances=1024 "
    "(and keep both in /etc/sysctl.d)"
)
# What `status` calls attention to, by a phrase of each line: the check, and the fix that it lacks.
_TOPICS = {
    "The settings in config.toml": ("settings", None),
    "store is damaged": ("store", None),
    "inotify limit": ("watch", _MORE_WATCHES),
    "cannot be watched": ("watch", None),
    "'s clock is ": ("clock", None),
    "mDNS cannot start": ("multicast", "Check that the network is up and UDP 5353 is free."),
    "See: loremesh mirror": ("mirror", None),
    "See: loremesh check": ("memory", None),
}
_EVERYDAY = ("See: loremesh conflicts", "See: loremesh held")


def examine(home: Home, config: Config) -> Iterator[Result]:
    node, status = _check_node(home)
    yield node
    git = machine.check_git()
    yield git
    yield machine.check_key(home)
    yield from machine.check_disks(home, config)
    if status:
        yield Result("port", "ok", f"Listening on TCP port {status.node.port}.")
    elif not _is_in_use(home):
        yield from machine.check_ports(home, config)
    yield from check_network(config, status.peers if status else [])
    if status:
        yield from _check_attention(status)
    if git.state == "ok":
        yield _check_store(home, status)


def _check_node(home: Home) -> tuple[Result, Status | None]:
    try:
        status = msgspec.convert(call(home, "status"), Status)
    except LoremeshError as error:
        return Result("node", "problem", str(error), _fix_for_no_answer(home)), None
    return Result("node", "ok", f"{status.node.name} is running (pid {status.node.pid})."), status


def _fix_for_no_answer(home: Home) -> str:
    try:
        find_endpoint(home)
    except NotRunningError:
        return "To have it always run: loremesh service install"
    return f"See {home.log}, then restart it."


def _is_in_use(home: Home) -> bool:
    try:
        with sole_use(home):
            return False
    except AlreadyRunningError:
        return True


def _check_attention(status: Status) -> Iterator[Result]:
    troubled = set()
    for line in status.attention:
        check, fix = next((_TOPICS[sign] for sign in _TOPICS if sign in line), ("sync", None))
        troubled.add(check)
        yield Result(check, "note" if line.endswith(_EVERYDAY) else "problem", line, fix)
    if "watch" not in troubled and not status.vault.paused:
        yield Result("watch", "ok", f"Watching {status.vault.path}.")
    if "clock" not in troubled and any(peer.clock_skew is not None for peer in status.peers):
        yield Result("clock", "ok", "The clocks of the connected members agree with this one.")


def _check_store(home: Home, status: Status | None) -> Result:
    try:
        damage = Store(home.store).damage()
        files = [] if damage else Store(home.store).damaged_files()
        is_healing = bool((damage or files) and status and call(home, "check_store")["healing"])
    except LoremeshError as error:
        fix = "See that git works and has memory and disk space, then run doctor again."
        return Result("store", "problem", f"The store could not be checked: {error}", fix)
    if files:
        text = f"Large files whose copy in the store is damaged: {len(files)}."
        mending = "They are being stored again." if status else "Start the node."
        return Result("store", "problem", text, f"{mending} Then run doctor again.")
    if not damage:
        return Result("store", "ok", "The vault's history is whole.")
    text = f"The store is damaged, though not the notes in the vault. {damage.splitlines()[0]}"
    if not status:
        fix = "Start the node and run doctor again."
    elif is_healing:
        fix = "It has been set aside, and history comes again from a member. See: loremesh status"
    else:
        fix = remedy(home, has_members=bool(status.peers))
    return Result("store", "problem", text, fix)
