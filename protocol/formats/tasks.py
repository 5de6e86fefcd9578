"""memory/active-tasks.md (§2.2). Real files are not valid YAML, so it is read by line."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import zip_longest

import msgspec
from msgspec import Struct

from protocol.formats.text import BULLET, Line, heading_name, is_placeholder, legible_lines, scan

STATUSES = ("queued", "running", "blocked", "waiting-user", "done", "cancelled")
FOREIGN_STATUSES = ("ready", "submitted", "archived")
AFTER_PROSE = "Tracked tasks"  # the heading of entries that were added to a file of prose
TASK_ID = re.compile(r"T-\d{8}-\d{3,5}", re.IGNORECASE)
HEX_TASK_ID = re.compile(r"T-\d{8}-[0-9a-f]{6}", re.IGNORECASE)
_KEY = re.compile(r"(\s*)([-*+]\s+)?(?:\*\*)?([A-Za-z_][\w-]*)(?:\*\*)? ?:(?:\*\*)?(?!//)\s*")
_QUOTED = re.compile(r"""("(?>(?:[^"\\]|\\.)*)"|'(?>(?:[^']|'')*)'|`[^`]*`)(?:\s+#.*)?""")
_SCHEMA = {"task_id", "title", "status", "owner", "next_action", "updated_at"}
_FREE_TEXT = {"title", "next_action"}  # where " #12" is more likely words than a comment
_TEMPLATE_ID = re.compile("YYYY|NNN|^<")
_LAST_UPDATED = re.compile(r"\W*(?:last )?updated\b", re.IGNORECASE)
_ABOUT_THE_FILE = re.compile(
    r"\b(?:this (?:file|list)|these|tasks|entries|each task|format|schema|source of truth)\b",
    re.IGNORECASE,
)
_NOTHING = {"", "null", "~", "|", ">", "|-", ">-", "[]"}


class Field(Struct, gc=False):
    start: int
    end: int
    value: str  # unquoted
    items: list[str]  # of a list


class Task(Struct, gc=False):
    start: int
    end: int
    indent: str  # what goes before a key on any line but the first
    fields: dict[str, Field]  # by lower-case key, unknown ones too

    def get(self, key: str) -> str:
        return self.fields[key].value if key in self.fields else ""

    def items(self, key: str) -> list[str]:
        field = self.fields.get(key)
        return (field.items or ([field.value] if field.value else [])) if field else []

    @property
    def id(self) -> str:
        return self.get("task_id")

    @property
    def status(self) -> str:
        return self.get("status").lower()


class TaskFile(Struct):
    tasks: list[Task]  # without the placeholder template
    prose: list[int]  # where the file speaks of tasks in another form


@lru_cache(maxsize=1)
def tasks_in(data: bytes) -> TaskFile:
    """The tasks in these bytes. Do not change the result.

    It is cached, as a tool and the check of its write read the same bytes in turn.
    """
    return read_tasks(legible_lines(data))


def read_tasks(lines: Sequence[str]) -> TaskFile:
    entries: list[Task] = []
    task: Task | None = None
    field = Field(0, 0, "", [])
    margin = column = 0  # of the entry's dash, and of its keys
    scanned = list(scan(lines))
    for start, text, level, _, _ in scanned:
        content = text.lstrip()
        if level and not text.startswith("task_id:"):
            task = None
            continue
        if not content or content[0] == "#":
            continue
        depth = len(text) - len(content)
        key = _KEY.match(text)
        name = key[3].lower() if key else ""
        inside = task is not None and (depth > margin or (depth == column and bool(key)))
        if task and name == "task_id" and name in task.fields and depth <= column:
            inside = False
        if key and not inside and (key[2] or name == "task_id"):
            margin, column = depth, depth + len(key[2] or "")
            task = Task(start, start, key[1] + " " * (column - depth), {})
            entries.append(task)
        elif not task or not (inside or (depth == column and content.startswith("- "))):
            task = None
            continue
        elif key and task.end == task.start + 1 and _is_key(name, key):
            task.indent, column = text[: depth + len(key[2] or "")], depth
        elif not key or depth > column or (key[2] and not task.indent.strip()):
            _continue(field, content)
            task.end = field.end = start + 1
            continue
        assert key
        field = task.fields[name] = _field(start, name, text[key.end() :])
        task.end = start + 1
    entries = [e for e in entries if "task_id" in e.fields or len(_SCHEMA & e.fields.keys()) > 1]
    tasks = [entry for entry in entries if not _TEMPLATE_ID.search(entry.id)]
    template_end = next((entry.end for entry in entries if _TEMPLATE_ID.search(entry.id)), 0)
    return TaskFile(tasks, _prose(scanned, entries, template_end))


def _is_key(name: str, key: re.Match[str]) -> bool:
    """Whether an entry's second line is a key, plain or as a nested bullet. It sets the layout."""
    return not key[2] or name in _SCHEMA


def _field(start: int, name: str, text: str) -> Field:
    value = _scalar(text, name in _FREE_TEXT)
    if text[:1] == "[" and value[-1:] == "]" and name not in _FREE_TEXT:
        parts = re.findall(r"""\s*+("[^"]*"|'[^']*'|[^,]+)""", value[1:-1])
        return Field(start, start + 1, "", [_scalar(part.strip()) for part in parts])
    return Field(start, start + 1, value, [])


def _continue(field: Field, content: str) -> None:
    if content[:2] in ("- ", "* ") or content == "-":
        if item := _scalar(content[2:].lstrip()):
            field.items.append(item)
    elif not field.items and len(field.value) < 10_000:
        field.value = _scalar(f"{field.value} {content}".lstrip(), free_text=True)


def _scalar(text: str, free_text: bool = False) -> str:
    if text[:1] in "\"'`" and (quoted := _QUOTED.fullmatch(text)):
        text = quoted[1]
        if text[0] == '"' and "\\" in text:
            with suppress(msgspec.DecodeError, UnicodeError):
                return msgspec.json.decode(text, type=str)
        return text[1:-1].replace("''", "'") if text[0] == "'" else text[1:-1].strip()
    if "#" in text and not free_text:
        text = f" {text}".partition(" #")[0].strip()
    return "" if text in _NOTHING else text


def _prose(scanned: list[Line], entries: list[Task], preface_end: int) -> list[int]:
    """The lines that speak of tasks in another form. Adding an entry never hides one.

    Before `preface_end`, where a placeholder template ends, the text explains the file.
    """
    taken = {index for entry in entries for index in range(entry.start, entry.end)}
    written = [line for line in scanned if line.text]
    may_introduce = entries and not any(line.text == AFTER_PROSE for line in written)
    found = []
    for line, following in zip_longest(written, written[1:]):
        if line.start in taken or (line.fenced and entries):
            continue
        if line.level:
            heads_entries = following is not None and following.start in taken
            is_task = not (preface_end or heads_entries) and _names_a_task(line.text, line.level)
        elif bullet := BULLET.match(line.text):
            box = line.text[bullet.end() :].lower().startswith(("[ ]", "[x]"))
            is_task = box or line.start >= preface_end
        else:
            is_task = not (preface_end or (may_introduce and _ABOUT_THE_FILE.search(line.text)))
        if is_task and not is_placeholder(line.text) and not _LAST_UPDATED.match(line.text):
            found.append(line.start)
    return found


def _names_a_task(heading: str, level: int) -> bool:
    """Whether a heading names one task, and not the file or a group such as "Waiting on user"."""
    name = heading_name(heading)
    return level > 1 and name.count(" ") >= 2 and not re.search("tasks|waiting|blocked|done", name)
