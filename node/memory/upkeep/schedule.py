"""All that a running node does with its workspace. Every method may block."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import date
from functools import partial

from node.config import Config
from node.home import Home
from node.memory.check.observe import LocalFinding, local_findings
from node.memory.check.sizes import remember_sizes
from node.memory.upkeep import spec_update
from node.memory.upkeep.checkpoint import MAINTENANCE_SECONDS, RECAP_SECONDS
from node.memory.upkeep.inspection import inspect
from node.memory.upkeep.maintain import ABANDONED, last_maintenance, maintain, reset_abandoned_state
from node.memory.upkeep.recap import write_recap
from node.memory.upkeep.repair import Repairer
from node.memory.workspace.inventory import is_private
from node.memory.workspace.layout import MEMORY, state_names
from node.memory.workspace.refusal import RefusedError
from node.memory.write.losses import Losses
from node.memory.write.writer import Writer
from protocol.evidence import Evidence
from protocol.repairs import Repair, Repaired, repairs_for
from protocol.rules.rule import Severity
from protocol.scoring import FLAG_BELOW, Verdict, judge

log = logging.getLogger(__name__)
REPAIR_DELAY_SECONDS = 12  # how long a fault stands unrepaired: the owner may be moving files
RECHECK_SECONDS = 60  # for ages, and for the files that are not watched
WATCHED = 64
PATIENCE_SECONDS = 0.25  # a tick leaves longer chores running, so that checks are still answered
_UNMAINTAINED = frozenset({"maintenance-never-ran", "maintenance-time", "maintenance-overdue"})


class Timer:
    """Fires at intervals of the wall clock, so also after a sleep or when the clock is put back."""

    def __init__(self, interval: float, started: float | None = None) -> None:
        self.interval, self.started = interval, started

    def fires(self, now: float) -> bool:
        if due := self.started is None or not 0 <= now - self.started < self.interval:
            self.started = now
        return due


class Upkeep:
    def __init__(
        self, home: Home, config: Config, patience: float | None = PATIENCE_SECONDS
    ) -> None:
        self._home, self._config = home, config
        self._workspace = config.workspace_in(home)
        self._writer = Writer(home, self._workspace)
        self._maintenance = Timer(MAINTENANCE_SECONDS)
        self._recap = Timer(RECAP_SECONDS)
        self._recheck = Timer(RECHECK_SECONDS)
        self._repair_delay: Timer | None = None
        self._day: date | None = None
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._unsaved: set[str] = set()
        self._patience = patience
        self._thread = ThreadPoolExecutor(1, "chores")
        self._chores: Future[bool] | None = None
        self._verdict: Verdict | None = None

    def observe(self) -> Evidence:
        return inspect(self._home, self._workspace).evidence()

    def findings(self) -> list[LocalFinding]:
        return local_findings(inspect(self._home, self._workspace))

    def repair(self, kinds: Sequence[Repair], by: str) -> Repaired:
        """Make the repairs. The caller says who may."""
        repairer = Repairer(self._writer, by)
        if done := repairer.run(kinds):
            log.info("Repaired for %s: %s", by, ", ".join(done))
        return Repaired(done, repairer.causes)

    def last_maintenance(self) -> float | None:
        return last_maintenance(self._workspace)

    def spec_text(self) -> bytes | None:
        return spec_update.spec_text(self._home, self._workspace)

    def take_spec(self, text: bytes, by: str) -> bool:
        return self._config.remote_repair and spec_update.take_spec(
            self._home, self._workspace, text, by
        )

    def tick(self) -> bool:
        """Do what is due. True if the evidence may have changed since the last True."""
        now = time.time()
        changed = {path for path, stamp in self._stamps.items() if _stamp(path) != stamp}
        self._unsaved |= changed
        acted = self._do_chores(now)
        if not (acted or changed or self._recheck.fires(now)):
            return False
        verdict = self._look(now)
        rules = {found.rule for found in verdict.findings}
        needs_mending = repairs_for(verdict) or rules & (ABANDONED | _UNMAINTAINED)
        if not (needs_mending or verdict.has_lost_memory):
            self._repair_delay = None
        elif not self._repair_delay and (changed or verdict != self._verdict):
            # A flagged file stays a finding, so a repair is tried again only after a change.
            self._repair_delay = Timer(REPAIR_DELAY_SECONDS, now)
        if verdict != self._verdict:
            _log(verdict, first=self._verdict is None)
            self._verdict = verdict
        return True

    def _do_chores(self, now: float) -> bool:
        """Start the chores that are due. True if some that change the workspace have just ended."""
        if not self._chores and (due := self._due(now)):
            self._chores = self._thread.submit(_run, due)
            wait([self._chores], self._patience)
        if not (self._chores and self._chores.done()):
            return False
        ended, self._chores = self._chores, None
        return ended.result()

    def _due(self, now: float) -> list[Callable[[], bool]]:
        due: list[Callable[[], bool]] = []
        if self._unsaved:
            due.append(partial(self._back_up, self._unsaved))
            self._unsaved = set()
        today = date.fromtimestamp(now)
        new_day, self._day = today != self._day, today
        repair_due = self._repair_delay and self._repair_delay.fires(now)
        if repair_due:
            self._repair_delay = None
        if self._maintenance.fires(now) or new_day:
            due.append(partial(self._maintain, now))
        elif repair_due:
            due.append(partial(self._mend, now))
        if self._recap.fires(now):
            due.append(self._write_recap)
        return due

    def _back_up(self, paths: set[str]) -> bool:
        """Back up changed files now, as the agent may overwrite them before maintenance runs."""
        names = {os.path.relpath(path, self._workspace) for path in paths}
        names -= set(state_names(self._workspace))  # flushed at every tool call
        self._writer.back_up(list(filter(is_private, names)), "maintenance")
        return False

    def _write_recap(self) -> bool:
        write_recap(self._workspace)
        return False

    def _maintain(self, now: float) -> bool:
        self._maintenance.started = now
        if repaired := maintain(self._home, self._workspace).repaired:
            log.info("Repaired in maintenance: %s", ", ".join(repaired))
        return True

    def _mend(self, now: float) -> bool:
        survey = inspect(self._home, self._workspace, now)
        verdict = judge(survey.evidence())
        if verdict.is_quarantined:
            return False
        Losses(self._home, self._workspace).note()
        self.repair(repairs_for(verdict), "auto-repair")
        if reset_abandoned_state(self._writer, survey):
            log.info("The agent has gone, so the companion state is now idle.")
        if _UNMAINTAINED & {found.rule for found in verdict.findings}:
            self._maintain(now)
        return True

    def _look(self, now: float) -> Verdict:
        # Stamped first, so that a change during the survey shows at the next tick.
        stamps = {path: _stamp(path) for path in self._stamps}
        self._unsaved |= {path for path in stamps if stamps[path] != self._stamps[path]}
        survey = inspect(self._home, self._workspace, now)
        verdict = judge(survey.evidence())
        self._recheck.started = now
        root = str(self._workspace)
        watched = list(dict.fromkeys([root, f"{root}/{MEMORY}", *survey.watched]))[:WATCHED]
        self._stamps = {path: stamps.get(path, ()) for path in watched}
        with suppress(OSError, RefusedError):
            remember_sizes(survey)
        return verdict


def _run(chores: list[Callable[[], bool]]) -> bool:
    """Run every chore, even after one fails. True if any may have changed the evidence."""
    acted = False
    for chore in chores:
        try:
            acted |= chore()
        except (OSError, RefusedError) as error:
            log.warning("Upkeep of the workspace failed: %s", error)
            acted = True
    return acted


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns


def _log(verdict: Verdict, first: bool) -> None:
    rules = ", ".join(f.rule for f in verdict.findings if f.severity is not Severity.ADVICE)
    if rules:
        level = (
            logging.ERROR
            if verdict.score < FLAG_BELOW or verdict.has_lost_memory
            else logging.WARNING
        )
        log.log(level, "The workspace scores %d: %s. See: loremesh check", verdict.score, rules)
    elif not first:
        log.info("The workspace scores %d.", verdict.score)
