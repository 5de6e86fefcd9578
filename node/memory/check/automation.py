"""Facts on the session and on what keeps the workspace up: state, scripts and maintenance."""

import os
import re
import stat
from collections.abc import Container
from datetime import datetime

from node.memory.check.survey import Survey
from node.memory.check.tally import quote, span
from node.memory.workspace.layout import AGENTS, HEARTBEAT, LAST_MAINTENANCE, SCRIPTS, STATE
from node.memory.workspace.presence import find_state, has_ended, load_session
from protocol.formats.dates import read_time
from protocol.formats.scripts import script_references
from protocol.formats.state import HEADINGS, STATUSES, StateFile, read_state
from protocol.rules.rule import DAY

_TASK_ID = re.compile(r"\bT-\d{8}-[0-9a-z]+", re.IGNORECASE)


def survey_state(survey: Survey, task_ids: Container[str] | None) -> bool:
    """Tally the companion state, and return whether a session is active."""
    name = find_state(survey.workspace) or STATE
    if (lines := survey.lines(name, "state")) is None:
        return False
    state = read_state(lines)
    if state.foreign:
        survey.unchecked.add("state")  # it is there, but its fields cannot be judged
        survey.values["state.missing"] = 0
        survey.flag("state.foreign", name, None, "has no Session Status: it is in another format")
        return False
    if missing := [f"'## {heading}'" for heading in HEADINGS if heading not in state.sections]:
        cause = "lacks " + ", ".join(missing)
        survey.measure("state.missing_sections", len(missing), name, None, cause)
    if state.status not in STATUSES:
        cause = f"status is {quote(state.status) if state.status else 'missing'}"
        survey.flag("state.bad_status", name, _start(state, "status"), cause)
    for start, text in state.active_task if task_ids is not None else ():
        for task_id in _TASK_ID.findall(text):
            if task_id.upper() not in (task_ids or ()):
                survey.count("state.unknown_tasks", name, start, f"there is no task {task_id}")
    survey.last_flush = state.get("last_flush")
    _age(survey, name, state, "started_at", "state.bad_start")
    quiet = _age(survey, name, state, "last_flush", "state.bad_flush")
    if state.status == "active" and quiet is not None:
        if has_ended(load_session(survey.workspace), state.get("last_flush"), quiet):
            cause = "is active, but the agent's process has ended"
            survey.flag("state.agent_gone", name, _start(state, "status"), cause)
            return False
        cause = f"is active, but was last flushed {span(quiet)} ago"
        survey.measure("state.flush_age", quiet, name, _start(state, "last_flush"), cause)
    return state.status == "active"


def _start(state: StateFile, field: str) -> int | None:
    return state.values[field].start if field in state.values else None


def _age(survey: Survey, name: str, state: StateFile, field: str, fact: str) -> float | None:
    try:
        return survey.now - read_time(state.get(field), survey.clock)
    except ValueError as error:
        survey.flag(fact, name, _start(state, field), f"{field} is wrong: {error}")
        return None


def maintenance_time(data: bytes, clock: datetime) -> float:
    """Epoch seconds from .tmp/last-maintenance. A ValueError names the cause."""
    text = data[:100].decode("utf-8-sig", "replace").strip()
    if re.fullmatch(r"[0-9]{9,14}(?:\.[0-9]+)?", text):
        moment = float(text) / (1000 if float(text) > 1e11 else 1)
    else:
        moment = read_time(text, clock)
    if moment > clock.timestamp() + DAY:
        raise ValueError("the time is in the future")
    return moment


def survey_maintenance(survey: Survey, active: bool) -> None:
    if (data := survey.data(LAST_MAINTENANCE, "maintenance")) is None:
        return
    try:
        age = survey.now - maintenance_time(data, survey.clock)
    except ValueError as error:
        survey.flag("maintenance.bad_time", LAST_MAINTENANCE, 0, str(error))
        return
    if active:
        cause = f"maintenance last ran {span(age)} ago"
        survey.measure("maintenance.age_while_active", age, LAST_MAINTENANCE, 0, cause)


def survey_scripts(survey: Survey) -> None:
    for role, name in SCRIPTS.items():
        part = f"{role}_script"
        if survey.status(name, part, stat.S_IFREG) and not _runs(survey, name):
            survey.flag(f"{part}.not_executable", name, None, "is not executable")
    judged = set(SCRIPTS.values())  # a script is one cause, however many files name it
    for part, file in (("agents", AGENTS), ("heartbeat", HEARTBEAT)):
        for name, start in script_references(survey.lines(file, part) or []).items():
            if name in judged:
                continue
            judged.add(name)
            survey.watched.append(f"{survey.workspace}/{name}")
            if not survey.exists(name):
                survey.count(f"{part}.broken_scripts", file, start, f"{name} does not exist")
            elif file == AGENTS and not _runs(survey, name):
                survey.count(f"{part}.broken_scripts", file, start, f"{name} is not executable")


def _runs(survey: Survey, name: str) -> bool:
    return os.access(survey.workspace / name, os.X_OK)
