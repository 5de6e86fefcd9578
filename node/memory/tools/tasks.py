"""The tool for memory/active-tasks.md."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from node.memory.tools.call import Call, Reply, required
from node.memory.tools.markdown import add_block, one_line
from node.memory.tools.members import member_meant
from node.memory.workspace.layout import TASKS
from node.memory.workspace.refusal import RefusedError
from protocol.formats.tasks import AFTER_PROSE, STATUSES, Task, read_tasks, tasks_in
from protocol.formats.text import BOM, join_lines, legible_lines, splice
from protocol.rules import RULES
from protocol.workspace_limits import LISTED_TASKS

TITLE_CHARS = RULES["task-title-length"].limit
OPEN = ("running", "blocked", "waiting-user", "queued")  # in the order that they are listed
_BARE = re.compile(r"T-\d+-\d+|\d{4}-[\dT:+-]+|" + "|".join(STATUSES))

Action = Literal["list", "get", "create", "update", "cancel"]
Values = dict[str, str | Sequence[str] | None]  # None removes the field


def task_control(
    call: Call,
    action: Annotated[Action, Meta(description="What to do")],
    task_id: Annotated[str, Meta(description="For get, update and cancel")] = "",
    goal: Annotated[str, Meta(description="The task's title")] = "",
    status: Annotated[
        str, Meta(description=f"To set, or to list only these: {', '.join(STATUSES)}")
    ] = "",
    limit: Annotated[int, Meta(description="Most tasks to list", ge=1, le=LISTED_TASKS)] = 20,
    owner: Annotated[str, Meta(description="Who works on it; this node by default")] = "",
    next_action: Annotated[str, Meta(description="The next step")] = "",
    success_criteria: Annotated[tuple[str, ...], Meta(description="When it is done")] = (),
    artifacts: Annotated[tuple[str, ...], Meta(description="Existing paths, or links")] = (),
) -> Reply:
    call.about(TASKS)
    status = re.sub(r"[ _]", "-", status.strip().lower()).replace("canceled", "cancelled")
    if action == "list":
        return _list(call, status, limit)
    if action == "get":
        return _shown(_find(tasks_in(call.data(TASKS)).tasks, task_id))
    _check_status(status := "cancelled" if action == "cancel" else status)
    given: Values = {"status": status, "owner": owner, "success_criteria": success_criteria}
    given |= {"artifacts": artifacts, "next_action": next_action}
    values: Values = {key: value for key, value in given.items() if value}
    if goal or action == "create":
        values = _titled(required("goal", goal).strip()) | values
    written: list[str] = []

    def change(lines: list[str]) -> None:
        if action == "create":
            written[:] = _create(call, lines, values)
        else:
            task = _find(tasks_in(join_lines(lines)).tasks, task_id)
            written[:] = _update(call, lines, task, values)

    call.write(TASKS, change)
    reply = _shown(read_tasks(legible_lines(join_lines(written))).tasks[0])
    if member := member_meant(call, owner, goal):
        reply.add_notice(
            f"Tasks do not sync, so {member} will not see this one. To hand it over, add a line "
            f"with @{member} to a note with {call.tool_name('lore_write')}."
        )
    return reply


def by_urgency(tasks: Sequence[Task]) -> list[Task]:
    """Open tasks first, then the finished ones from the newest."""
    waiting = [task for status in OPEN for task in tasks if task.status == status]
    return waiting + [task for task in reversed(tasks) if task.status not in OPEN]


def summary(task: Task) -> str:
    title, step = task.get("title"), task.get("next_action")
    row = f"- {task.id} ({task.status}) {title}"
    if task.status in OPEN and step and step != title:
        row += f" — next: {step}"
    return one_line(row)


def _list(call: Call, status: str, limit: int) -> Reply:
    found = tasks_in(call.data(TASKS))
    tasks = [task for task in by_urgency(found.tasks) if status in ("", task.status)]
    if not tasks:
        _check_status(status)
    if found.prose:
        call.warnings.append(f"{TASKS} also has tasks as prose. Read them with memory_read.")
    rows = [summary(task) for task in tasks[:limit]]
    if len(tasks) > limit:
        rows.append(f"... and {len(tasks) - limit} more.")
    data = {"tasks": [_fields(task) for task in tasks[:limit]], "total": len(tasks)}
    return Reply("\n".join(rows) or "No tasks.", data)


def _check_status(status: str) -> None:
    if status and status not in STATUSES:
        raise RefusedError("format", f"A task's status is one of: {', '.join(STATUSES)}.")


def _fields(task: Task) -> dict[str, str | list[str]]:
    return {key: field.items or field.value for key, field in task.fields.items()}


def _shown(task: Task) -> Reply:
    fields = _fields(task)
    rows = (f"{k}: {v if isinstance(v, str) else '; '.join(v)}" for k, v in fields.items())
    return Reply("\n".join(rows), {"task": fields})


def _find(tasks: Sequence[Task], task_id: str) -> Task:
    wanted = required("task_id", task_id).strip().casefold()
    matches = [task for task in tasks if task.id.casefold() == wanted]
    if len(matches) > 1:
        places = " and ".join(str(task.start + 1) for task in matches)
        raise RefusedError("format", f"{task_id} is on lines {places} of {TASKS}. Rename one.")
    if not matches:
        raise RefusedError("missing", f"There is no task {task_id!r}. The list action shows them.")
    return matches[0]


def _titled(goal: str) -> Values:
    if len(goal) <= TITLE_CHARS:
        return {"title": goal, "goal": None}
    return {"title": goal[: TITLE_CHARS - 1].rstrip() + "…", "goal": goal}


def _completed(call: Call, task: Task | None, values: Values) -> Values:
    """The values, with what the spec requires of a task in its new status."""
    known = (_fields(task) if task else {}) | values
    status = str(known.get("status")).lower()
    needed: Values = {}
    if status == "running" and not known.get("owner"):
        needed["owner"] = call.config.name
    if status in ("running", "blocked") and not known.get("next_action"):
        needed["next_action"] = known.get("title")
    return values | needed | {"updated_at": call.now.isoformat(timespec="seconds")}


def _create(call: Call, lines: list[str], values: Values) -> list[str]:
    prefix = f"T-{call.today:%Y%m%d}-"
    taken = re.findall(rf"{prefix}(\d{{1,5}})\b", "".join(lines), re.IGNORECASE)
    first: Values = {"task_id": f"{prefix}{max(map(int, taken), default=0) + 1:03}"}
    values = _completed(call, None, first | {"title": None, "status": "queued"} | values)
    block = [line for key, value in values.items() for line in _written("  ", key, value)]
    block[0] = f"- {block[0].lstrip()}"
    found = tasks_in(join_lines(lines))
    if found.prose and not found.tasks:  # or the entry would seem part of the last prose task
        add_block(lines, [f"## {AFTER_PROSE}"])
    add_block(lines, block, title="# Active Tasks")
    return lines[-len(block) :]


def _update(call: Call, lines: list[str], task: Task, values: Values) -> list[str]:
    values = _completed(call, task, values)
    if values.get("goal") is None and not task.get("title").endswith("…"):
        values.pop("goal", None)  # then it is the owner's own field
    length = len(lines)
    if task.get("stale") == "true":  # the mark of the repair, which an update answers
        values["stale"] = None
    _set_fields(lines, task, values)
    return lines[task.start : task.end + len(lines) - length]


def _set_fields(lines: list[str], task: Task, values: Mapping[str, object]) -> None:
    added = [key for key in values if key not in task.fields]
    new = [line for key in added for line in _written(task.indent, key, values[key])]
    splice(lines, task.end, task.end, new)
    for key, field in sorted(task.fields.items(), key=lambda item: -item[1].start):
        if key in values and (field.start > task.start or values[key]):
            lead = lines[field.start].lstrip(BOM)
            lead = lead[: len(lead) - len(lead.lstrip(" \t-+"))]
            lead = lead if field.start == task.start else task.indent
            splice(lines, field.start, field.end, _written(lead, key, values[key]))


def _written(indent: str, key: str, value: object) -> list[str]:
    if isinstance(value, tuple):
        return [f"{indent}{key}:", *(f"{' ' * len(indent)}  - {_quoted(item)}" for item in value)]
    return [] if value is None else [f"{indent}{key}: {_quoted(str(value))}"]


def _quoted(text: str) -> str:
    """The text as a one-line YAML value. A JSON string is one."""
    if _BARE.fullmatch(text):
        return text
    quoted = msgspec.json.encode(text.encode(errors="replace").decode()).decode()
    return re.sub("<(?=!--)|[\x7f-\x9f\u2028\u2029]", lambda c: f"\\u{ord(c[0]):04x}", quoted)
