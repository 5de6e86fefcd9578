"""Decides when the vault's history goes to its git remote, and keeps track of how that went."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from node.config import Config
from node.daemon.parts import Parts
from node.home import Home
from node.waiting import wait_until_set
from protocol.errors import LoremeshError
from vault.mirror.commands import Pusher
from vault.mirror.git import shown
from vault.mirror.push import Outcome, Push
from vault.mirror.remote import Remote, clear_scratch
from vault.vault import Vault

log = logging.getLogger("mirror")
_GATHER_SECONDS, _LONGEST_REST_SECONDS, _LONGEST_RETRY_SECONDS = 2, 60, 900
_LOOK_SECONDS = 10
_WHY_LEFT_OUT = {
    "refused": "The host refused it.",
    "absent": "Its latest version has not reached this node.",
    "no room": "This node's disk has no room to prepare it.",
}


class LeftOutFile(msgspec.Struct, frozen=True):
    path: str
    size: int
    reason: str


class MirrorState(msgspec.Struct, frozen=True):
    url: str | None = None  # without its password
    state: Literal["off", "pending", "current", "behind", "failing"] = "off"
    branch: str | None = None  # the one that holds all this node's edits
    checked: float | None = None  # when the remote last had them all
    trouble: str | None = None
    left_out: tuple[LeftOutFile, ...] = ()
    needs_rewrite: bool = False  # its history may hold what has been erased since


class Mirror:
    def __init__(self, home: Home, config: Config, parts: Callable[[], Awaitable[Parts]]) -> None:
        self._home, self._vault, self._parts = home, config.vault_in(home), parts
        self._folder = home.store / "mirror.git"
        self._seen: object = None  # the vault, at the last push
        self._erasures: set[str] = set()  # those that it knew of
        self._awaited: set[str] = set()  # the blobs that it had to go without
        self._url = config.mirror or None
        self._last = MirrorState(shown(self._url), "pending") if self._url else MirrorState()
        self._turn = asyncio.Lock()
        self._has_news, self._was_asked = asyncio.Event(), asyncio.Event()

    def note_edit(self) -> None:
        self._has_news.set()

    @property
    def state(self) -> MirrorState:
        is_due = self._last.state == "current" and (self._has_news.is_set() or self._turn.locked())
        return replace(self._last, state="pending") if is_due else self._last

    def state_after(self, erasures: Iterable[str]) -> MirrorState:
        """The state, if these are the vault's erasures. The next push may be a long time off."""
        is_newer = self._last.checked and not self._erasures.issuperset(erasures)
        return replace(self.state, needs_rewrite=True) if is_newer else self.state

    async def run(self) -> None:
        """Push on a schedule, which starts afresh each time that the user asks for a push."""
        async with self._turn:
            await asyncio.to_thread(clear_scratch, self._folder)
        self.note_edit()  # there may be some from before this start
        while True:
            self._was_asked.clear()
            async with asyncio.TaskGroup() as tasks:
                scheduled = tasks.create_task(self._keep_current())
                await self._was_asked.wait()
                scheduled.cancel()

    async def point_at(self, url: str | None) -> None:
        """Push to this URL and, only if that works, make it the mirror. None turns it off."""
        self._was_asked.set()  # ends a push that hangs, and the wait after a failure
        async with self._turn:
            await self._catch_up(url, is_asked=True)

    async def push_now(self) -> None:
        await self.point_at(self._require_url())

    async def rewrite(self) -> None:
        """Replace the remote's history, by force. Only the owner's command leads here."""
        self._was_asked.set()
        async with self._turn:
            url = self._require_url()
            (await self._parts()).membership.require_writer("rewrite the mirror")
            push = await self._push_to(url)
            erasures = await push.call(Vault.erasures)
            self._last, self._erasures = _state_of(url, await push.rewrite()), set(erasures)

    def _require_url(self) -> str:
        if not self._url:
            raise LoremeshError("There is no mirror. Set one: loremesh mirror URL")
        return self._url

    async def _keep_current(self) -> None:
        """Push after edits, more rarely for as long as edits keep coming or pushes fail."""
        while True:
            await self._wait_for_news()
            wait = _GATHER_SECONDS
            await asyncio.sleep(wait)
            while self._has_news.is_set():
                async with self._turn:
                    with suppress(LoremeshError, OSError):
                        if self._has_news.is_set():
                            await self._catch_up(self._url)
                longest = _LONGEST_RETRY_SECONDS if self._last.trouble else _LONGEST_REST_SECONDS
                wait = min(wait * 2, longest)
                await asyncio.sleep(wait)

    async def _wait_for_news(self) -> None:
        """Wait for an edit, or for a change that comes with none, as when a file's bytes arrive."""
        while not await wait_until_set(self._has_news, _LOOK_SECONDS):
            with suppress(LoremeshError):
                if not self._url:
                    continue
                if await (await self._parts()).worker.call(self._has_changed):
                    self.note_edit()

    def _has_changed(self, vault: Vault) -> bool:
        has_arrived = bool(self._awaited) and vault.absent(self._awaited) != self._awaited
        return has_arrived or _look_at(vault) != self._seen

    async def _catch_up(self, url: str | None, *, is_asked: bool = False) -> None:
        """Push once, and record how it went."""
        self._has_news.clear()
        try:
            self._last = MirrorState() if url is None else await self._push(url, is_asked)
            self._url = url
        except BaseException as error:
            self._has_news.set()
            if url == self._url and isinstance(error, LoremeshError | OSError):
                if str(error) != self._last.trouble:
                    log.warning("Cannot mirror to %s: %s", self._last.url, error)
                self._last = replace(self._last, state="failing", trouble=str(error))
            raise

    async def _push(self, url: str, is_asked: bool) -> MirrorState:
        push = await self._push_to(url, offer_again=is_asked)
        seen = await push.call(_look_at)
        outcome = await push.run()
        self._seen, self._erasures = seen, set(seen[1])
        self._awaited = {v.blob for v, why in outcome.left_out if v.blob and why == "absent"}
        return _state_of(url, outcome)

    async def _push_to(self, url: str, *, offer_again: bool = False) -> Push:
        remote = Remote(self._folder, url)
        folder = Path(unquote(url.removeprefix("file://")))
        for own in (self._vault, self._home.store):
            if folder.is_absolute() and folder.resolve().is_relative_to(own.resolve()):
                raise LoremeshError(f"The mirror cannot be inside {own}. Choose another place.")
        parts = await self._parts()
        # No member takes such a node's edits, so on a shared mirror they would hold up the rest.
        if not parts.membership.is_member or parts.health.own.verdict.is_quarantined:
            raise LoremeshError("A removed or quarantined node does not push. See: loremesh status")
        pusher = Pusher(parts.me, parts.membership.name, parts.membership.roster.mesh)
        return Push(remote, pusher, parts.worker.call, offer_again)


def _look_at(vault: Vault) -> tuple[str, list[str]]:
    return vault.tree(), vault.erasures()


def _state_of(url: str, outcome: Outcome) -> MirrorState:
    left_out = (LeftOutFile(v.path, v.size, _WHY_LEFT_OUT[why]) for v, why in outcome.left_out)
    return MirrorState(
        url=shown(url),
        state="behind" if outcome.is_behind else "current",
        branch=outcome.branch,
        checked=time.time(),
        left_out=tuple(left_out),
        needs_rewrite=outcome.needs_rewrite,
    )
