"""Facts on memory/active-tasks.md."""

import glob
import os
import re
from collections.abc import Container

from node.memory.facts.survey import Survey, quote, span
from node.memory.layout import TASKS
from protocol.formats.dates import read_time
from protocol.formats.tasks import (
    FOREIGN_STATUSES,
    HEX_TASK_ID,
    STATUSES,
    TASK_ID,
    Task,
    read_tasks,
)
from protocol.workspace_limits import CHECKED_ARTIFACTS

_LINK = re.compile(r"\[[^\[\]]*\]\(<?([^()<>]*)>?\)")
_ELSEWHERE = re.compile(r"[\w+.@-]+:(?!\d+(?:-\d+)?$)|www\.|[\w.-]+\.(?:com|org|net|io|dev)/|[<$]")
_PATH = re.compile(r"\S*(?:/|\.[A-Za-z]\w{0,7}\b)")


def survey_tasks(survey: Survey) -> Container[str] | None:
    """Returns the ids, in upper case, unless the file cannot be read."""
    if (lines := survey.lines(TASKS, "tasks")) is None:
        return None
    file = read_tasks(lines)
    if file.prose and not file.tasks:
        cause = "is prose with no task_id, which is not the spec's form"
        survey.flag("tasks.prose", TASKS, file.prose[0], cause)
    for start in file.prose if file.tasks else ():
        survey.count("tasks.strays", TASKS, start, "this item is not a task entry")
    seen: dict[str, int] = {}
    for task in file.tasks:
        if task.id and (first := seen.setdefault(task.id.upper(), task.start)) != task.start:
            _fault(survey, "duplicate_ids", task, "task_id", f"is also the id on line {first + 1}")
        _fields(survey, task)
        _time(survey, task)
    if any(task.status == "running" for task in file.tasks):
        age = survey.facts["tasks"]["age"] or 0
        cause = f"last changed {span(age)} ago, with a task running"
        survey.measure("tasks.age_while_running", age, TASKS, None, cause)
    artifacts = [(task, text) for task in file.tasks for text in task.items("artifacts")]
    for task, text in artifacts[-CHECKED_ARTIFACTS:]:
        if _is_missing(survey, text):
            cause = f"lists {quote(text)}, which does not exist"
            _fault(survey, "missing_artifacts", task, "artifacts", cause)
    return seen


def _fault(survey: Survey, fact: str, task: Task, key: str, cause: str) -> None:
    start = task.fields.get(key, task).start
    survey.count(f"tasks.{fact}", TASKS, start, f"{task.id[:40] or 'this task'} {cause}")


def _fields(survey: Survey, task: Task) -> None:
    status, title = task.status, task.get("title")
    if HEX_TASK_ID.fullmatch(task.id):
        _fault(survey, "hex_ids", task, "task_id", "ends in six hex digits")
    elif not TASK_ID.fullmatch(task.id):
        cause = "is not of the form T-YYYYMMDD-NNN" if task.id else "has no task_id"
        _fault(survey, "bad_ids", task, "task_id", cause)
    if title:
        cause = f"the title has {len(title)} characters"
        survey.measure("tasks.title_length", len(title), TASKS, task.fields["title"].start, cause)
    else:
        _fault(survey, "untitled", task, "title", "has no title")
    if status not in STATUSES:
        fact = "foreign_statuses" if status in FOREIGN_STATUSES else "bad_statuses"
        cause = f"has the status {quote(status)}" if status else "has no status"
        _fault(survey, fact, task, "status", cause)
    if status == "running" and not task.items("owner"):
        _fault(survey, "ownerless", task, "owner", "is running and has no owner")
    if status in ("running", "blocked"):
        for fact, key in (("next_action", "next_action"), ("criteria", "success_criteria")):
            if not task.items(key):
                _fault(survey, f"without_{fact}", task, key, f"is {status} and has no {key}")


def _time(survey: Survey, task: Task) -> None:
    try:
        age = survey.now - read_time(task.get("updated_at"), survey.clock)
    except ValueError as error:
        _fault(survey, "bad_times", task, "updated_at", f"has an updated_at that is wrong: {error}")
        return
    if task.status == "running":
        cause = f"{task.id[:40]} is running and was last updated {span(age)} ago"
        survey.measure("tasks.running_age", age, TASKS, task.fields["updated_at"].start, cause)


def _is_missing(survey: Survey, text: str) -> bool:
    """Links, and words such as "PR 12", name no file here."""
    text = (link[1] if (link := _LINK.match(text[:2000])) else text[:2000]).replace("`", "").strip()
    looks_like_path = _PATH.match(text) or ("/" in text and _PATH.match(text.rpartition(" ")[2]))
    if not looks_like_path or _ELSEWHERE.match(text) or glob.has_magic(text):
        return False
    # A remark, a line number or an anchor may follow the path.
    forms = (text, text.partition(" (")[0], re.split(r"[\s:#,]", text, maxsplit=1)[0])
    return not any(survey.exists(os.path.expanduser(form)) for form in dict.fromkeys(forms))
