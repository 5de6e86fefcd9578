"""The repairs of §5.4. Each works out what to do from the workspace alone."""

import errno
import logging
import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from node.memory.workspace.adoption import dated_files, unmoved
from node.memory.workspace.layout import (
    ARCHIVE,
    MEMORY,
    PREDICTIONS,
    REFRESH_FLAG,
    TASKS,
    is_gone,
    names_in,
)
from node.memory.workspace.reading import inside, read_or_empty
from node.memory.workspace.refusal import RefusedError
from node.memory.workspace.scratch import write_scratch
from node.memory.write.writer import Writer
from protocol.formats.daily import daily_header, daily_path, day_of
from protocol.formats.dates import read_time
from protocol.formats.predictions import EXPIRED, read_predictions, says_nothing
from protocol.formats.tasks import read_tasks
from protocol.formats.text import (
    BULLET,
    join_lines,
    legible_lines,
    replace_value,
    scan,
    splice,
    split_lines,
)
from protocol.repairs import Repair
from protocol.rules import RULES

log = logging.getLogger(__name__)
STALE_FIELD = "stale: true  # no update for 48 hours; review this task"
REFRESH_NOTICE = b"MEMORY.md is over 7 days old. Update it, or run: loremesh reviewed MEMORY.md\n"


class Repairer:
    def __init__(self, writer: Writer, by: str, now: float | None = None) -> None:
        self.writer, self.workspace, self.by = writer, writer.workspace, by
        self.now = time.time() if now is None else now
        self.clock = datetime.fromtimestamp(self.now).astimezone()
        self.today = self.clock.date()
        self.failures: list[str] = []
        self.causes: dict[Repair, str] = {}  # of those, in words that name no file

    def run(self, kinds: Iterable[Repair]) -> list[Repair]:
        """Make the repairs, even after one fails, and return those that changed something."""
        steps = {
            Repair.CREATE_DAILY: self.create_daily,
            Repair.CREATE_ARCHIVE: self.create_archive,
            Repair.ARCHIVE_DAILIES: self.archive_dailies,
            Repair.EXPIRE_PREDICTIONS: self.expire_predictions,
            Repair.FLAG_MEMORY: self.flag_memory,
            Repair.MARK_STALE_TASKS: self.mark_stale_tasks,
        }
        wanted = set() if is_gone(self.workspace) else set(kinds)  # it may be a bare mount point
        return [kind for kind in Repair if kind in wanted and self._attempt(kind, steps[kind])]

    def _attempt(self, kind: Repair, step: Callable[..., bool], *arguments: str) -> bool:
        try:
            return step(*arguments)
        except (OSError, RefusedError) as error:
            self.failures.append(f"{kind}: {error}")
            self.causes[kind] = _cause_of(error)
            log.warning("The repair %s failed: %s", kind, error)
            return False

    def create_daily(self) -> bool:
        name, header = daily_path(self.today), f"{daily_header(self.today)}\n".encode()
        absent = not os.path.lexists(self.workspace / name)
        return absent and self.writer.create(name, header, actor=self.by)

    def create_archive(self) -> bool:
        if os.path.lexists(self.workspace / ARCHIVE):
            return False
        with self.writer.audit.recording(self.by, "mkdir", ARCHIVE):
            inside(self.workspace, ARCHIVE).mkdir(parents=True, exist_ok=True)
        return True

    def archive_dailies(self) -> bool:
        rule, kind = RULES["daily-unarchived"], Repair.ARCHIVE_DAILIES
        months = set()
        promised = unmoved(self.writer.home, self.workspace)
        for name, day in dated_files(self.workspace).items():
            due = name not in promised and rule.is_broken_by((self.today - day).days)
            if due and self._attempt(kind, self._archive, name):
                months.add(f"{day:%Y-%m}")
        archived = names_in(self.workspace / ARCHIVE) if months else []
        for month in sorted(months):
            days = [
                name for name in archived if name.startswith(month) and day_of(name[:10] + ".md")
            ]
            self._attempt(kind, self._summarise, month, *days)
        return bool(months)

    def _archive(self, name: str) -> bool:
        for number in count(1):
            target = name if number == 1 else f"{name.removesuffix('.md')}.{number}.md"
            if not os.path.lexists(self.workspace / ARCHIVE / target):
                break
        with suppress(FileNotFoundError):  # another process was first
            self.writer.move(f"memory/{name}", f"{ARCHIVE}/{target}", actor=self.by)
            return True
        return False

    def _summarise(self, month: str, *names: str) -> bool:
        def with_new_days(data: bytes | None) -> bytes:
            lines = split_lines(data or f"# {month} — Monthly Summary\n\n".encode())
            unlisted = (name for name in names if os.fsencode(f"]({name})") not in (data or b""))
            rows = [f"- [{Path(name).stem}]({name}){self._gist(name)}" for name in unlisted]
            splice(lines, len(lines), len(lines), rows)
            return join_lines(lines)

        return self.writer.edit(f"{ARCHIVE}/{month}-summary.md", with_new_days, actor=self.by)

    def _gist(self, name: str) -> str:
        """A day's first headings and entries."""
        points = []
        for line in scan(legible_lines(read_or_empty(self.workspace / ARCHIVE / name)[:20_000])):
            if line.text and line.level != 1 and not line.fenced and "\0" not in line.text:
                bullet = BULLET.match(line.text)
                points.append(line.text[bullet.end() if bullet else 0 :].strip()[:80])
        return ": " + "; ".join(points[:6]) if points else ""

    def expire_predictions(self) -> bool:
        def expire(lines: list[str]) -> None:
            for prediction in reversed(read_predictions(lines, self.today).predictions):
                days = (self.today - (prediction.day or self.today)).days
                if not (prediction.is_open and RULES["prediction-overdue"].is_broken_by(days)):
                    continue
                record = prediction.record
                if outcome := record.values.get("outcome"):
                    old = outcome.text.partition("\n")[0]
                    new = EXPIRED if says_nothing(old) else f"{EXPIRED} {old}"
                    replace_value(lines, outcome.start, outcome.column, old, new)
                else:
                    later = (record.values.get(label) for label in ("delta", "lesson"))
                    at = min((value.start for value in later if value), default=record.end)
                    splice(lines, at, at, [f"**Outcome:** {EXPIRED}"])

        return self.writer.edit_lines(PREDICTIONS, expire, actor=self.by)

    def flag_memory(self) -> bool:
        """Keep a flag file for as long as MEMORY.md is stale.

        A mark in MEMORY.md itself would be content that nobody wrote.
        """
        memory, flag = self.workspace / MEMORY, self.workspace / REFRESH_FLAG
        age = int(self.now - memory.stat().st_mtime) if memory.is_file() else 0
        if RULES["memory-stale"].is_broken_by(age) == flag.exists():
            return False
        with self.writer.audit.recording(self.by, "flag", MEMORY) as entry:
            if not flag.exists():
                return write_scratch(self.workspace, REFRESH_FLAG, REFRESH_NOTICE)
            entry.operation = "unflag"
            inside(self.workspace, REFRESH_FLAG).unlink(missing_ok=True)
        return False

    def mark_stale_tasks(self) -> bool:
        def mark(lines: list[str]) -> None:
            for task in reversed(read_tasks(lines).tasks):
                stale = task.status == "running" and self._is_stale(task.get("updated_at"))
                marked = task.fields.get("stale")
                if stale and not marked:
                    splice(lines, task.end, task.end, [task.indent + STALE_FIELD])
                elif stale and marked and re.fullmatch("(?i)false|no", marked.value):
                    splice(lines, marked.start, marked.start + 1, [task.indent + STALE_FIELD])
                elif marked and not stale and lines[marked.start].rstrip().endswith(STALE_FIELD):
                    del lines[marked.start]

        return self.writer.edit_lines(TASKS, mark, actor=self.by)

    def _is_stale(self, updated_at: str) -> bool:
        with suppress(ValueError):
            age = int(self.now - read_time(updated_at, self.clock))
            return RULES["task-stale"].is_broken_by(age)
        return False


def _cause_of(error: OSError | RefusedError) -> str:
    if isinstance(error, RefusedError):
        return f"a guard refused it ({error.code})"
    if isinstance(error, FileExistsError | NotADirectoryError):
        return "a file is where a folder should be"
    return os.strerror(error.errno or errno.EIO).lower()
