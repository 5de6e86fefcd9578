"""Full maintenance (§3) and the self-check (§5.1): the work of bin/memory-maintenance."""

import logging
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import msgspec

from node.home import Home
from node.memory.check.automation import maintenance_time
from node.memory.check.observe import LocalFinding, local_findings, survey_workspace
from node.memory.check.sizes import remember_sizes
from node.memory.check.survey import Survey
from node.memory.upkeep.inspection import inspect
from node.memory.upkeep.recurring import recurring_facts
from node.memory.upkeep.repair import Repairer
from node.memory.workspace import layout
from node.memory.workspace.locks import locked
from node.memory.workspace.presence import find_state
from node.memory.workspace.refusal import RefusedError
from node.memory.workspace.scratch import read_scratch, write_scratch
from node.memory.write.writer import Writer
from protocol.formats.state import read_state, set_values
from protocol.repairs import Repair
from protocol.scoring import Verdict, judge
from protocol.workspace_limits import CLAWVAULT_SECONDS

log = logging.getLogger(__name__)
ACTOR = "maintenance"
ABANDONED = frozenset({"state-stale", "state-abandoned"})


class Maintained(msgspec.Struct):
    verdict: Verdict
    findings: list[LocalFinding]
    repaired: list[Repair]
    failures: list[str]
    notices: list[str]  # as `CODE: message`

    def lines(self) -> list[str]:
        lines = [f"SCORE: {self.verdict.score}"]
        lines += [f"REPAIRED: {kind}" for kind in self.repaired]
        lines += [f"FAILED: {failure}" for failure in self.failures]
        for found in self.findings:
            code = found.rule.upper().replace("-", "_")
            lines.append(f"{code}: {found.severity}: {found.place}: {found.cause}")
        return [" ".join(line.split()) for line in lines + self.notices]


def last_maintenance(workspace: Path) -> float | None:
    with suppress(ValueError):
        data = read_scratch(workspace, layout.LAST_MAINTENANCE)
        return maintenance_time(data, datetime.fromtimestamp(time.time()).astimezone())
    return None


def maintain(home: Home, workspace: Path) -> Maintained:
    """Back up, repair and check the workspace.

    A step that fails is reported and the rest go on, but the run is not recorded as done.
    """
    if layout.is_gone(workspace):
        raise RefusedError("missing", f"The workspace {workspace} is missing or empty.")
    with locked(home.memory / "maintenance.lock"):
        writer = Writer(home, workspace)
        failures: list[str] = []
        with _reporting("backups", failures):
            writer.snapshot()
        repairer = Repairer(writer, ACTOR)
        repaired = repairer.run(Repair)
        failures += repairer.failures
        notices = _clawvault(workspace)
        notices += [
            f"RECURRING: noted on {fact.days} days, so worth promoting: {fact.text}"
            for fact in recurring_facts(workspace, repairer.today)
        ]
        with _reporting("companion state", failures):
            if reset_abandoned_state(writer, survey_workspace(workspace)):
                notices.append("STATE_RESET: the agent had gone, so the status is now idle")
        if not failures:
            with _reporting(layout.LAST_MAINTENANCE, failures):
                write_scratch(workspace, layout.LAST_MAINTENANCE, b"%d\n" % (time.time() * 1000))
        survey = inspect(home, workspace)
        verdict = judge(survey.evidence())
        done = Maintained(verdict, local_findings(survey, verdict), repaired, failures, notices)
        with _reporting(layout.RESULTS, failures):
            remember_sizes(survey)
            text = "".join(f"{line}\n" for line in done.lines())
            write_scratch(workspace, layout.RESULTS, text.encode(errors="replace"))
        return done


def reset_abandoned_state(writer: Writer, survey: Survey) -> bool:
    abandoned = ABANDONED & {found.rule for found in judge(survey.evidence()).findings}
    if not abandoned or not (name := find_state(writer.workspace)):
        return False

    def to_idle(lines: list[str]) -> None:
        # The agent may have come back since the survey.
        if read_state(lines).get("last_flush") == survey.last_flush:
            set_values(lines, {"status": "idle"})

    return writer.edit_lines(name, to_idle, actor=ACTOR)


@contextmanager
def _reporting(step: str, failures: list[str]) -> Iterator[None]:
    try:
        yield
    except (OSError, RefusedError) as error:
        failures.append(f"{step}: {error}")
        log.warning("Maintenance of %s failed: %s", step, error)


def _clawvault(workspace: Path) -> list[str]:
    script = workspace.absolute() / layout.CLAWVAULT
    if not script.is_file():
        return []
    quiet = subprocess.DEVNULL
    try:
        with subprocess.Popen(
            [script, "checkpoint"],
            cwd=workspace,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,
        ) as process:
            try:
                code = process.wait(CLAWVAULT_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return [f"CLAWVAULT_FAILED: stopped after {CLAWVAULT_SECONDS} seconds"]
    except OSError as error:
        return [f"CLAWVAULT_FAILED: {error.strerror}"]
    return [f"CLAWVAULT_FAILED: exit code {code}" if code else "CLAWVAULT: checkpoint made"]
