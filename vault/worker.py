"""The thread that owns a vault. The event loop hands it jobs and never waits on the disk."""

import asyncio
import errno
import logging
import math
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from protocol.conditions import Pause
from protocol.errors import LoremeshError
from vault.folder.tree import FolderGoneError
from vault.folder.watch import Watch
from vault.review.summary import Summary
from vault.store.failures import GitUnableError, StoreError
from vault.store.index import is_corruption
from vault.vault import Announce, Vault

log = logging.getLogger("vault")
T = TypeVar("T")
_SUPERVISE_SECONDS, _RETRY_SECONDS, _RESCAN_SECONDS = 5.0, 1.0, 600.0
_RESCAN_COST_SHARE = 0.0002  # of a core, so a large vault is rescanned less often
_SCAN_SECONDS_PER_FILE = 10e-6
_DAMAGE_CHECK_SECONDS, _SUMMARY_SECONDS = 60, 0.08
_STORING_SECONDS = 0.02
_MEASURING_SHARE = 0.02  # of the time, while `status` is asked without a pause


class DamagedStoreError(Exception):
    """Ends the node's parts, so that it sets the store aside."""


class DamagedIndexError(Exception):
    """Ends the worker, so that the node rebuilds the index."""


class _Job(NamedTuple):
    work: Callable[[Vault], Any]
    outcome: Future[Any]


class Worker:
    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.paused: str | None = None
        self.changes = 0  # the vault's count, for those who would not wake it to ask
        self._pause_cause: Pause = "other"
        self.damage: Future[str] = Future()  # done once the store is known to be damaged
        self.damage.set_running_or_notify_cancel()  # so that no waiter can cancel it
        self.watch = Watch(vault.root, self._hint)
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()  # None only wakes the thread
        vault.wake_with(lambda: self._jobs.put(None))
        self._hints: deque[list[str]] = deque()
        self._idle_waiters: dict[Future[None], bool] = {}  # and if it waits for open files
        self._stopping = False
        self._history_bytes, self._measure_at = 0, 0.0
        self._measuring: asyncio.Future[int] | None = None
        self._checker = ThreadPoolExecutor(1, "check")
        self._summary = Summary(str(vault.root))
        self._supervise_at = self._retry_at = self._rescan_at = self._check_damage_at = 0.0

    @property
    def pause_cause(self) -> Pause | None:
        """Why sync is paused, as peers may know it: `paused` can name a path."""
        if not self.paused:
            return None
        return "store" if self.damage.done() else self._pause_cause

    async def run(self, announce: Announce) -> None:
        """Run the thread until cancelled, and leave the vault closed.

        `announce` is called on that thread with this node's commits, as soon as they are recorded.
        """
        thread = asyncio.ensure_future(asyncio.to_thread(self._run, announce))
        try:
            await asyncio.shield(thread)
        finally:
            self._stopping = True
            self._jobs.put(None)
            await asyncio.wait([thread])

    async def call(self, job: Callable[[Vault], T]) -> T:
        """Run a job on the vault's thread, and return its result."""
        return await asyncio.wrap_future(self.post(job))

    async def summary(self) -> Summary:
        """Summarise the vault, or give the last summary if it is busy, so `status` never waits."""

        def refresh(vault: Vault) -> None:
            self._summary = vault.summary()

        refreshed = asyncio.wrap_future(self.post(refresh))
        # Nobody may wait for it any more, and asyncio logs a failure that is never read.
        refreshed.add_done_callback(lambda done: done.cancelled() or done.exception())
        if time.monotonic() >= self._measure_at:
            self._measure_at = math.inf
            self._measuring = asyncio.ensure_future(self.history_bytes())
            self._measuring.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait(filter(None, [refreshed, self._measuring]), timeout=_SUMMARY_SECONDS)
        self._summary = replace(self._summary, history_bytes=self._history_bytes)
        return replace(self._summary, paused=self.paused, watch_trouble=self.watch.trouble)

    async def history_bytes(self) -> int:
        """Measure the room that history takes. A summary does so only now and then."""
        started = time.monotonic()
        try:
            self._history_bytes = await asyncio.to_thread(self.vault.history_bytes)
        finally:
            self._measure_at = started + (time.monotonic() - started) / _MEASURING_SHARE
        return self._history_bytes

    def post(self, job: Callable[[Vault], T]) -> Future[T]:
        """Run a job soon. Any thread may call this."""
        outcome: Future[T] = Future()
        if self._stopping:
            outcome.set_exception(LoremeshError("The node is restarting. Try again in a moment."))
        else:
            self._jobs.put(_Job(job, outcome))
        return outcome

    async def idle(self, *, rescan: bool = False, with_open_files: bool = True) -> None:
        """Wait until all that was seen is committed and all that came is written."""
        waiter: Future[None] = Future()

        def wait(vault: Vault) -> None:
            self._idle_waiters[waiter] = with_open_files
            if rescan:
                vault.look_everywhere()
                self._retry_at = 0.0

        await self.call(wait)
        await asyncio.wrap_future(waiter)

    async def until_stored(self) -> None:
        """Wait while more is staged than memory should hold, so that peers wait for the disk."""
        while self.vault.is_swamped:
            await asyncio.sleep(_STORING_SECONDS)

    def check_store(self) -> None:
        """Start to check the store, unless that was done lately. Any thread may call it."""

        def check() -> None:
            try:
                self._check()
            except (LoremeshError, OSError) as error:
                if not self._stopping:
                    log.warning("The store could not be checked: %s", error)

        if (now := time.monotonic()) >= self._check_damage_at:
            self._check_damage_at = now + _DAMAGE_CHECK_SECONDS
            with suppress(RuntimeError):  # the worker has stopped
                self._checker.submit(check)

    async def check_store_now(self) -> None:
        """Set `damage` if git finds any. LoremeshError if it could not find out."""
        await asyncio.wrap_future(self._checker.submit(self._check))

    def _check(self) -> None:
        """Run on a thread of its own. Blobs that are lost or damaged are fetched again."""
        if self.damage.done():
            return
        if damage := self.vault.damage():
            self._found(damage)
        elif lost := self.vault.find_lost(self.post(Vault.stored_blobs).result()):
            log.warning("%d stored versions are lost or damaged. Fetching them again", len(lost))
            self.post(lambda vault: vault.want_again(lost)).result()

    def _found(self, damage: str) -> None:
        log.warning("The store is damaged: %s", damage)
        self.damage.set_result(damage)

    def _hint(self, spellings: list[str]) -> None:
        self._hints.append(spellings)
        self._jobs.put(None)

    def _run(self, announce: Announce) -> None:
        try:
            if not self._open():
                self._refuse_jobs("Sync is paused, as the store is damaged. See: loremesh doctor")
                return
            while not self._stopping:
                self._step(announce)
                self.changes = self.vault.count_changes()
                self._do_jobs(announce)
            with suppress(LoremeshError, OSError, sqlite3.Error):
                self.vault.export_now()
        except sqlite3.DatabaseError as error:
            if is_corruption(error):
                raise DamagedIndexError(error) from error
            raise LoremeshError(f"The vault's index cannot be opened: {error}") from error
        finally:
            self._stopping = True
            self.watch.stop()
            self.vault.close()
            self._refuse_the_rest()
            self._checker.shutdown(wait=False, cancel_futures=True)

    def _open(self) -> bool:
        """Open the vault. False if its store is too damaged for that."""
        try:
            self.vault.open()
        except GitUnableError:
            raise
        except LoremeshError as error:
            if self.vault.is_store_empty():  # so there is no history to give up
                raise DamagedStoreError(error) from error
            damage = self.vault.damage()
            if not damage and self.vault.main():
                raise DamagedIndexError(error) from error
            self._found(damage or str(error))
            return False
        return True

    def _refuse_jobs(self, reason: str) -> None:
        """Answer each job with this, until the worker is stopped."""
        self.paused = reason
        while not self._stopping:
            if job := self._jobs.get():
                _finish(job.outcome, LoremeshError(reason))

    def _step(self, announce: Announce) -> None:
        """Step the vault once, pause if that fails, and wake whoever waits for it to be idle."""
        vault, now = self.vault, time.monotonic()
        while self._hints:
            vault.hint(self._hints.popleft())
        if now < self._retry_at:
            return
        try:
            if now >= self._supervise_at or self.paused:
                self._supervise(now)
            vault.step(now, announce)
        except (LoremeshError, OSError, sqlite3.OperationalError) as error:
            self._pause(error)
            with suppress(LoremeshError, OSError, sqlite3.OperationalError):
                vault.export_when_due(now)
        else:
            if self.paused:
                log.info("Sync has resumed")
            self.paused = None
        for waiter, with_open_files in list(self._idle_waiters.items()):
            busy = vault.is_busy(with_open_files=with_open_files)
            if self.paused or not busy or waiter.cancelled():
                del self._idle_waiters[waiter]
                _finish(waiter, LoremeshError(self.paused) if self.paused else None)

    def _supervise(self, now: float) -> None:
        """Check the folder and its watcher, and retry what failed. No event tells of these."""
        self._supervise_at = now + _SUPERVISE_SECONDS
        self.vault.require_folder()
        if self.watch.keep_running() or now >= self._rescan_at:
            self.vault.hint([""])
            cost = self.vault.count_files() * _SCAN_SECONDS_PER_FILE
            self._rescan_at = now + max(_RESCAN_SECONDS, cost / _RESCAN_COST_SHARE)
        self.vault.retry_held()

    def _pause(self, error: Exception) -> None:
        reason, self._pause_cause = _explain(error), _cause_of(error)
        if reason != self.paused:
            log.warning("%s", reason)
        self.paused, self._retry_at = reason, time.monotonic() + _RETRY_SECONDS
        if isinstance(error, StoreError) and not isinstance(error, GitUnableError):
            self.check_store()

    def _do_jobs(self, announce: Announce) -> None:
        """Wait for a job or for the next step to be due, and do the jobs queued by then."""
        now = time.monotonic()
        due = self._retry_at if self.paused else self.vault.due(now)
        wait = min(self._supervise_at if due is None else due, now + _SUPERVISE_SECONDS) - now
        with suppress(Empty):
            job = self._jobs.get(timeout=max(wait, 0))
            for _ in range(self._jobs.qsize()):
                self._do(job, announce)
                job = self._jobs.get_nowait()
            self._do(job, announce)

    def _do(self, job: _Job | None, announce: Announce) -> None:
        if not job or not job.outcome.set_running_or_notify_cancel():
            return
        work, outcome = job
        try:
            result = work(self.vault)
            self.vault.announce(announce)
        except Exception as error:
            self.vault.drop_unannounced()
            is_disk = isinstance(error, OSError | sqlite3.OperationalError)
            is_ours = isinstance(error, sqlite3.DatabaseError) and not is_disk
            outcome.set_exception(LoremeshError(_explain(error)) if is_disk or is_ours else error)
            if is_ours:
                raise
            if is_disk or isinstance(error, StoreError):
                self._pause(error)
        else:
            outcome.set_result(result)

    def _refuse_the_rest(self) -> None:
        waiting = list(self._idle_waiters)
        while not self._jobs.empty():
            if job := self._jobs.get():
                waiting.append(job.outcome)
        for outcome in waiting:
            _finish(outcome, LoremeshError("The node stopped before it could finish."))


def _finish(outcome: Future[Any], error: Exception | None) -> None:
    if outcome.set_running_or_notify_cancel():
        if error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)


def _cause_of(error: Exception) -> Pause:
    if isinstance(error, FolderGoneError):
        return "folder"
    signs = ("disk is full", "No space left", "Out of diskspace")
    is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    return "disk" if is_full or any(sign in str(error) for sign in signs) else "other"


def _explain(error: Exception) -> str:
    if _cause_of(error) == "disk":
        return "The disk is full, so sync is paused. It resumes when there is room."
    is_plain = isinstance(error, LoremeshError) and not isinstance(error, StoreError)
    return str(error) if is_plain else f"Sync is paused and will be tried again: {error}"
