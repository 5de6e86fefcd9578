"""Looks after the workspace for a running node, off the event loop."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from node.config import Config
from node.home import Home
from node.memory.upkeep.schedule import Upkeep
from node.memory.workspace.adoption import unmoved
from node.memory.write.private_files import PrivateFiles
from protocol.errors import LoremeshError
from protocol.evidence import Evidence
from protocol.repairs import Repair, Repaired

log = logging.getLogger("memory")
T = TypeVar("T")
_TICK_SECONDS = 3


class Steward:
    def __init__(self, home: Home, config: Config) -> None:
        self.upkeep, self.private = Upkeep(home, config), PrivateFiles(home, config, watched=True)
        self.allows_remote_repair = config.remote_repair
        self.last_maintenance: float | None = None
        self._home, self._workspace = home, config.workspace_in(home)
        self._awaits_consent = False  # to archive the daily files from before adoption
        # Its own thread: the work runs in order, and never waits behind a transfer's.
        self._thread = ThreadPoolExecutor(1, "workspace")

    @property
    def declines(self) -> frozenset[Repair]:
        """The repairs that a peer would ask for in vain."""
        if not self.allows_remote_repair:
            return frozenset(Repair)
        return frozenset([Repair.ARCHIVE_DAILIES] if self._awaits_consent else [])

    async def call(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(work))

    async def observe(self) -> Evidence:
        return await self.call(self.upkeep.observe)

    async def repair(self, kinds: Sequence[Repair], by: str) -> Repaired:
        return await self.call(lambda: self.upkeep.repair(kinds, by))

    async def spec_text(self) -> bytes | None:
        return await self.call(self.upkeep.spec_text)

    async def take_spec(self, text: bytes, by: str) -> bool:
        return await self.call(lambda: self.upkeep.take_spec(text, by))

    async def run(self, observed: Callable[[Evidence, bool], None]) -> None:
        """Do what is due every few seconds; tell `observed` the evidence and if maintenance ran."""
        while True:
            before = self.last_maintenance
            if evidence := await self.call(self._tick):
                observed(evidence, before != self.last_maintenance)
            await asyncio.sleep(_TICK_SECONDS)

    def _tick(self) -> Evidence | None:
        try:
            self.private.follow()
            if not self.upkeep.tick():
                return None
            self.private.refresh()
            self._awaits_consent = bool(unmoved(self._home, self._workspace))
            self.last_maintenance = self.upkeep.last_maintenance()
        except (LoremeshError, OSError) as error:
            log.warning("Maintenance failed: %s", error)
        return self.upkeep.observe()
