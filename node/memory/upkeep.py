"""All that a running node does with its workspace. Every method blocks."""

import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from node.config import Config
from node.home import Home
from node.memory import spec
from node.memory.checkpoint import MAINTENANCE_SECONDS, RECAP_SECONDS
from node.memory.facts.sizes import remember_sizes
from node.memory.layout import MEMORY
from node.memory.maintain import ABANDONED, last_maintenance, maintain, reset_abandoned_state
from node.memory.observe import LocalFinding, local_findings, observe, survey_workspace
from node.memory.recap import write_recap
from node.memory.refusal import RefusedError
from node.memory.repair import Repairer
from node.memory.writer import Writer
from protocol.evidence import Evidence
from protocol.repairs import Repair, repairs_for
from protocol.rules.rule import Severity
from protocol.scoring import FLAG_BELOW, QUARANTINE_BELOW, Verdict, judge

log = logging.getLogger(__name__)
SETTLE_SECONDS = 12  # a fault stands this long before its repair: the owner may be moving files
RECHECK_SECONDS = 60  # for ages, and for the files that are not watched
RECHECK_SHARE = 0.0002  # of a core, which stretches that interval for a large workspace
WATCHED = 48
_UNMAINTAINED = frozenset({"maintenance-never-ran", "maintenance-time", "maintenance-overdue"})


class Timer:
    """Runs by the wall clock, so it is due at once after a sleep, or if the clock was put back."""

    def __init__(self, interval: float, started: float | None = None) -> None:
        self.interval, self.started = interval, started

    def fires(self, now: float) -> bool:
        if due := self.started is None or not 0 <= now - self.started < self.interval:
            self.started = now
        return due


class Upkeep:
    def __init__(self, home: Home, config: Config) -> None:
        self._home, self._config = home, config
        self._workspace = config.workspace_in(home)
        self._writer = Writer(home, self._workspace)
        self._maintenance = Timer(MAINTENANCE_SECONDS)
        self._recap = Timer(RECAP_SECONDS)
        self._recheck = Timer(RECHECK_SECONDS)
        self._settling: Timer | None = None
        self._day: date | None = None
        self._watched: list[str] = []
        self._stamps: list[tuple[int, ...]] = []
        self._verdict: Verdict | None = None

    def observe(self) -> Evidence:
        return observe(self._workspace)

    def findings(self) -> list[LocalFinding]:
        return local_findings(survey_workspace(self._workspace))

    def repair(self, kinds: Sequence[Repair], by: str) -> list[Repair]:
        """The kinds that changed something. Whether a peer may ask is for the caller to say."""
        done = Repairer(self._writer, by).run(kinds)
        if done:
            log.info("Repaired for %s: %s", by, ", ".join(done))
        return done

    def last_maintenance(self) -> float | None:
        return last_maintenance(self._workspace)

    def spec_text(self) -> bytes | None:
        return spec.spec_text(self._home, self._workspace)

    def take_spec(self, text: bytes, by: str) -> bool:
        return self._config.remote_repair and spec.take_spec(self._home, self._workspace, text, by)

    def tick(self) -> bool:
        """Do what is due. True if the evidence may have changed since the last True."""
        now = time.time()
        try:
            acted = self._fire(now)
        except (OSError, RefusedError) as error:
            log.warning("Upkeep of the workspace failed: %s", error)
            acted = True
        changed = self._stamp() != self._stamps
        if not (acted or changed or self._recheck.fires(now)):
            return False
        verdict = self._look(now)
        rules = {found.rule for found in verdict.findings}
        if not (repairs_for(verdict) or rules & (ABANDONED | _UNMAINTAINED)):
            self._settling = None
        elif not self._settling and (changed or verdict != self._verdict):
            # A flagged file stays a finding, so a repair is tried again only after a change.
            self._settling = Timer(SETTLE_SECONDS, now)
        if verdict != self._verdict:
            _log(verdict, first=self._verdict is None)
            self._verdict = verdict
        return True

    def _fire(self, now: float) -> bool:
        today = date.fromtimestamp(now)
        new_day, self._day = today != self._day, today
        settled = self._settling and self._settling.fires(now)
        if settled:
            self._settling = None
        if acted := self._maintenance.fires(now) or new_day:
            self._maintain(now)
        elif acted := bool(settled):
            self._mend(now)
        if self._recap.fires(now):
            write_recap(self._workspace)
        return acted

    def _maintain(self, now: float) -> None:
        self._maintenance.started = now
        if repaired := maintain(self._home, self._workspace).repaired:
            log.info("Repaired in maintenance: %s", ", ".join(repaired))

    def _mend(self, now: float) -> None:
        survey = survey_workspace(self._workspace, now)
        verdict = judge(survey.evidence())
        if verdict.score < QUARANTINE_BELOW:
            return
        self.repair(repairs_for(verdict), "auto-repair")
        if reset_abandoned_state(self._writer, survey):
            log.info("The agent has gone, so the companion state is now idle.")
        if _UNMAINTAINED & {found.rule for found in verdict.findings}:
            self._maintain(now)

    def _stamp(self) -> list[tuple[int, ...]]:
        stamps: list[tuple[int, ...]] = []
        for path in self._watched:
            try:
                status = os.stat(path)
                stamps.append((status.st_ino, status.st_size, status.st_ctime_ns))
            except (OSError, ValueError):
                stamps.append(())
        return stamps

    def _look(self, now: float) -> Verdict:
        # Stamped first, so that a change during the survey shows at the next tick.
        self._stamps, began = self._stamp(), time.thread_time()
        survey = survey_workspace(self._workspace, now)
        verdict = judge(survey.evidence())
        self._recheck = Timer(
            max(RECHECK_SECONDS, (time.thread_time() - began) / RECHECK_SHARE), now
        )
        root = str(self._workspace)
        watched = list(dict.fromkeys([root, f"{root}/{MEMORY}", *survey.watched]))[:WATCHED]
        if watched != self._watched:
            self._watched, self._stamps = watched, []
        with suppress(OSError, RefusedError):
            remember_sizes(survey)
        return verdict


def _log(verdict: Verdict, first: bool) -> None:
    rules = ", ".join(f.rule for f in verdict.findings if f.severity is not Severity.ADVICE)
    if rules:
        level = logging.ERROR if verdict.score < FLAG_BELOW else logging.WARNING
        log.log(level, "The workspace scores %d: %s. See: loremesh check", verdict.score, rules)
    elif not first:
        log.info("The workspace scores %d.", verdict.score)
