"""Reads the memory files that `context` and the briefing are made of."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE

from node.memory.tools.call import Call, decoded
from node.memory.tools.markdown import one_line
from node.memory.tools.tasks import OPEN, by_urgency, summary
from node.memory.workspace.layout import LESSONS, TASKS, other_spelling
from node.memory.workspace.refusal import RefusedError
from protocol.formats.lessons import read_lessons
from protocol.formats.tasks import Task, tasks_in
from protocol.formats.text import legible_lines


def data_of(call: Call, name: str) -> bytes:
    """A file's bytes. One that cannot be used is named in a warning, and counts as empty.

    One bad file should not leave the agent with no memory at all.
    """
    try:
        data = call.data(name)
    except RefusedError as error:
        if not call.agent.workspace.is_dir():
            raise
        return _left_out(call, str(error))
    except OSError as error:
        return _left_out(call, f"{name} cannot be read: {error.strerror}.")
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return _left_out(call, f"{name} is UTF-16. Save it as UTF-8.")
    if not data and (spelling := other_spelling(call.agent.workspace, name)):
        return _left_out(call, f"{spelling} should be named {name}.")
    return data


def _left_out(call: Call, reason: str) -> bytes:
    call.warn(f"Left out: {reason}")
    return b""


def text_of(call: Call, name: str) -> str:
    return decoded(data_of(call, name)).replace("\r\n", "\n")


def lesson_rows(call: Call) -> list[str]:
    """A line for each lesson, in the file's order, which puts the newest last."""
    lessons = read_lessons(legible_lines(data_of(call, LESSONS)))
    return [f"- {lesson_line(lesson.tag, lesson.text)}" for lesson in lessons]


def lesson_line(tag: str, text: str) -> str:
    return one_line(f"[{tag}] {text}" if tag else text)


def open_tasks(call: Call) -> tuple[list[Task], list[str]]:
    """The tasks to resume, most urgent first, and the lines that list them."""
    found = tasks_in(data_of(call, TASKS))
    tasks = [task for task in by_urgency(found.tasks) if task.status in OPEN]
    rows = [summary(task) for task in tasks]
    if found.prose:
        rows.insert(0, f"{TASKS} also has tasks as prose; read it.")
    return tasks, rows
