"""Facts on memory/active-tasks.md."""

import glob
import os
import re
from collections.abc import Container
from typing import NamedTuple

from node.memory.check.survey import Survey
from node.memory.check.tally import Tally, quote, span
from node.memory.workspace.layout import TASKS
from protocol.formats.dates import read_time
from protocol.formats.tasks import (
    FOREIGN_STATUSES,
    HEX_TASK_ID,
    STATUSES,
    TASK_ID,
    Task,
    tasks_in,
)
from protocol.workspace_limits import CHECKED_ARTIFACTS

_LINK = re.compile(r"\[[^\[\]]*\]\(<?([^()<>]*)>?\)")
_ELSEWHERE = re.compile(r"[\w+.@-]+:(?!\d+(?:-\d+)?$)|www\.|[\w.-]+\.(?:com|org|net|io|dev)/|[<$]")
_PATH = re.compile(r"\S*(?:/|\.[A-Za-z]\w{0,7}\b)")


class Examined(NamedTuple):
    ids: Container[str]  # in upper case
    running: list[tuple[Task, float | None]]  # with when each was updated
    artifacts: dict[tuple[str, ...], list[tuple[str, int]]]  # who lists these paths, and where


def survey_tasks(survey: Survey) -> Container[str] | None:
    """Tally the tasks, and return their ids in upper case unless the file cannot be read."""
    if not (examined := survey.examine(TASKS, "tasks", _examine)):
        return None
    if examined.running:
        age = survey.values["tasks.age"]
        cause = f"last changed {span(age)} ago, with a task running"
        survey.measure("tasks.age_while_running", age, TASKS, None, cause)
    for task, updated in examined.running:
        if updated is not None:
            quiet, start = survey.now - updated, task.fields["updated_at"].start
            cause = f"{_label(task)} is running and was last updated {span(quiet)} ago"
            survey.measure("tasks.running_age", quiet, TASKS, start, cause)
    for paths, listings in examined.artifacts.items():
        if not any(map(survey.exists, paths)):
            for label, start in listings:
                cause = f"{label} lists {quote(paths[0])}, which does not exist"
                survey.count("tasks.missing_artifacts", TASKS, start, cause)
    return examined.ids


def _examine(tally: Tally, data: bytes) -> Examined:
    file = tasks_in(data)
    if file.prose and not file.tasks:
        cause = "is prose with no task_id, which is not the spec's form"
        tally.flag("tasks.prose", TASKS, file.prose[0], cause)
    for start in file.prose if file.tasks else ():
        tally.count("tasks.strays", TASKS, start, "this is not a task entry")
    seen: dict[str, int] = {}
    running = []
    listed: dict[str, list[tuple[str, int]]] = {}
    for task in file.tasks:
        if task.id and (first := seen.setdefault(task.id.upper(), task.start)) != task.start:
            _fault(tally, "duplicate_ids", task, "task_id", f"is also the id on line {first + 1}")
        _fields(tally, task)
        updated = _updated(tally, task)
        if task.status == "running":
            running.append((task, updated))
        for text in task.items("artifacts"):
            listed.setdefault(text, []).append((_label(task), task.fields["artifacts"].start))
    sample = list(listed)[-CHECKED_ARTIFACTS:]  # §5.2 asks for a spot check
    return Examined(seen, running, {paths: listed[t] for t in sample if (paths := _paths(t))})


def _label(task: Task) -> str:
    return task.id[:40] or "this task"


def _fault(tally: Tally, fact: str, task: Task, key: str, cause: str) -> None:
    start = task.fields.get(key, task).start
    tally.count(f"tasks.{fact}", TASKS, start, f"{_label(task)} {cause}")


def _fields(tally: Tally, task: Task) -> None:
    status, title = task.status, task.get("title")
    if HEX_TASK_ID.fullmatch(task.id):
        _fault(tally, "hex_ids", task, "task_id", "ends in six hex digits")
    elif not TASK_ID.fullmatch(task.id):
        cause = "is not of the form T-YYYYMMDD-NNN" if task.id else "has no task_id"
        _fault(tally, "bad_ids", task, "task_id", cause)
    if title:
        cause = f"the title has {len(title)} characters"
        tally.measure("tasks.title_length", len(title), TASKS, task.fields["title"].start, cause)
    else:
        _fault(tally, "untitled", task, "title", "has no title")
    if status not in STATUSES:
        fact = "foreign_statuses" if status in FOREIGN_STATUSES else "bad_statuses"
        cause = f"has the status {quote(status)}" if status else "has no status"
        _fault(tally, fact, task, "status", cause)
    if status == "running" and not task.items("owner"):
        _fault(tally, "ownerless", task, "owner", "is running and has no owner")
    if status in ("running", "blocked"):
        for fact, key in (("next_action", "next_action"), ("criteria", "success_criteria")):
            if not task.items(key):
                _fault(tally, f"without_{fact}", task, key, f"is {status} and has no {key}")


def _updated(tally: Tally, task: Task) -> float | None:
    try:
        return read_time(task.get("updated_at"), tally.clock)
    except ValueError as error:
        _fault(tally, "bad_times", task, "updated_at", f"has an updated_at that is wrong: {error}")
        return None


def _paths(text: str) -> tuple[str, ...]:
    """What an artifact may name. Links, and words such as "PR 12", name no file here."""
    text = (link[1] if (link := _LINK.match(text[:2000])) else text[:2000]).replace("`", "").strip()
    looks_like_path = _PATH.match(text) or ("/" in text and _PATH.match(text.rpartition(" ")[2]))
    if not looks_like_path or _ELSEWHERE.match(text) or glob.has_magic(text) or "\0" in text:
        return ()
    # A remark, a line number or an anchor may follow the path.
    forms = (text, text.partition(" (")[0], re.split(r"[\s:#,]", text, maxsplit=1)[0])
    return tuple(map(os.path.expanduser, dict.fromkeys(forms)))
