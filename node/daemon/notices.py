"""Tells whoever is at this machine of a conflict, a hold or a pause, once for each cause.

Someone who only looks at Obsidian would not learn of them. A notice holds fixed words and a count:
no text and no name from the vault, as it may show on a locked screen.
"""

import asyncio
import hashlib
import logging
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

import msgspec

from node.daemon.desktop import has_notifications, notify
from node.daemon.parts import Parts
from node.home import Home
from protocol.errors import LoremeshError
from vault.system.durable import write_file
from vault.vault import Vault
from vault.worker import Worker

log = logging.getLogger("node")
Kind = Literal["conflict", "held", "passing", "paused"]
Cause = tuple[Kind, str]  # with a hash of what it is about
LOOK_SECONDS = 2.0
_LONGEST_BURST_SECONDS, _RETRY_SECONDS, _PASSING_SECONDS = 30, 300, 24 * 3600
_PASSING = ("database", "echo")  # holds that come and go by themselves


def wording(kind: Kind, count: int) -> str:
    if kind == "paused":
        return "Sync is paused on this machine. To see why, run: loremesh status"
    if kind == "conflict":
        notes = "A note has" if count == 1 else f"{count:,} notes have"
        return f"{notes} a conflict. Nothing is lost. To review, run: loremesh conflicts"
    files = "A file is" if count == 1 else f"{count:,} files are"
    return f"{files} held back from syncing. To see why, run: loremesh held"


class Untold:
    """Decides which causes to tell of. One that has ended is new if it comes again."""

    def __init__(self, told: set[Cause]) -> None:
        self.told = told
        self._since: dict[Cause, float] = {}  # when each untold cause was first seen
        self._last_seen: dict[Cause, float] = {}  # of the passing ones

    def ripe(self, causes: set[Cause], now: float) -> dict[Kind, set[Cause]]:
        """The causes to tell of now. Each has lasted, and a burst of one kind is told as one."""
        self._last_seen |= {cause: now for cause in causes if cause[0] == "passing"}
        self._last_seen = {
            c: at for c, at in self._last_seen.items() if now < at + _PASSING_SECONDS
        }
        self.told = self.told & (causes | self._last_seen.keys())
        self._since = {cause: self._since.get(cause, now) for cause in causes - self.told}
        waits: dict[Kind, dict[Cause, float]] = {}
        for cause, since in self._since.items():
            waits.setdefault(cause[0], {})[cause] = now - since
        return {
            kind: set(waited)
            for kind, waited in waits.items()
            if min(waited.values()) > 0 or max(waited.values()) > _LONGEST_BURST_SECONDS
        }


async def give_notices(home: Home, parts: Callable[[], Awaitable[Parts]]) -> None:
    """Run until cancelled. What was told is saved, so that a restart repeats nothing."""
    if not has_notifications():
        return
    untold, has_failed, listed = Untold(saved := _load(home)), False, _Listed(saved)
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        with suppress(LoremeshError):  # the parts are restarting
            running = await parts()
            causes = _pauses(running) | await listed.causes(running.worker)
            for kind, ripe in untold.ripe(causes, time.monotonic()).items():
                if failure := await notify(wording(kind, len(ripe))):
                    if not has_failed:
                        log.info("Desktop notifications cannot be shown: %s", failure)
                    has_failed = True
                    await asyncio.sleep(_RETRY_SECONDS)  # as when nobody has logged in yet
                    break
                untold.told = untold.told | ripe
        if untold.told != saved:
            with suppress(OSError):  # a full disk is one of the causes
                await asyncio.to_thread(write_file, home.notified, msgspec.json.encode(untold.told))
                saved = untold.told


def _load(home: Home) -> set[Cause]:
    try:
        return msgspec.json.decode(home.notified.read_bytes(), type=set[Cause])
    except (OSError, msgspec.DecodeError):
        return set()


def _pauses(parts: Parts) -> set[Cause]:
    reasons = {
        parts.worker.paused,
        parts.health.own.verdict.is_quarantined and "quarantined",
        not parts.membership.is_member and "removed",
    }
    return {_cause("paused", reason) for reason in reasons if reason}


class _Listed:
    """The vault's conflicts and holds. It is asked again only once it has changed."""

    def __init__(self, told: set[Cause]) -> None:
        self._causes = {cause for cause in told if cause[0] != "paused"}
        self._as_of: tuple[Worker, int] | None = None

    async def causes(self, worker: Worker) -> set[Cause]:
        if (now := (worker, worker.changes)) != self._as_of:
            with suppress(LoremeshError):  # a paused vault may not answer, which ends no cause
                self._causes, self._as_of = await worker.call(_listed), now
        return self._causes


def _listed(vault: Vault) -> set[Cause]:
    causes = {_cause("conflict", path) for path in vault.paths_in_conflict()}
    for spelling, hold in vault.holds().items():
        causes.add(_cause("passing" if hold.kind in _PASSING else "held", hold.kind + spelling))
    return causes


def _cause(kind: Kind, about: str) -> Cause:
    return kind, hashlib.sha256(os.fsencode(about)).hexdigest()[:16]
