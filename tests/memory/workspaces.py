"""A healthy workspace under a clock that the test controls."""

import os
import shutil
import time
from datetime import datetime

import pytest

from node.config import Config, save_config
from node.home import Home
from node.memory.adopt.adopt import adopt
from node.memory.check.observe import local_findings
from node.memory.upkeep.inspection import inspect
from node.memory.upkeep.repair import Repairer
from node.memory.write.writer import Writer
from protocol.repairs import Repair
from protocol.scoring import judge

NOW = datetime(2026, 7, 20, 12).timestamp()
MINUTE, HOUR, DAY = 60, 3600, 86400
TODAY = "memory/2026-07-20.md"
TASKS, LESSONS, STATE = "memory/active-tasks.md", ".learnings/lessons.md", ".companion-state.md"
PREDICTIONS, ERRORS = "memory/predictions.md", ".learnings/ERRORS.md"
STAMP = ".tmp/last-maintenance"


def ago(seconds):
    return datetime.fromtimestamp(NOW - seconds).astimezone().isoformat()


def day(days_ago):
    return ago(days_ago * DAY)[:10]


def memory(active="", recent="", stable="", archive=""):
    return (
        f"# Memory\n\n## Active Context (this week)\n{active}\n## Recent (this month)\n{recent}\n"
        f"## Stable (long-term preferences & facts)\n{stable}\n## Archive Reference\n{archive}\n"
    )


def task(task_id="T-20260701-001", **changes):
    fields = {
        "title": '"Ship it"',
        "status": "running",
        "owner": "main",
        "success_criteria": "\n    - It ships",
        "next_action": '"Write it"',
        "updated_at": ago(0),
    } | changes
    rows = (f"  {key}: {value}\n" for key, value in fields.items() if value is not None)
    return f"- task_id: {task_id}\n" + "".join(rows)


def state(status="idle", started=None, flush=None, doing="None."):
    return (
        f"## Session Status\nstatus: {status}\nstarted_at: {started or ago(HOUR)}\n"
        f"last_flush: {flush or ago(0)}\n\n## Active Task\n{doing}\n\n"
        "## Current State\nFine.\n\n## Crash Recovery\nRead on.\n"
    )


def prediction(days_ago=0, confidence="High", outcome=""):
    return (
        f"### {day(days_ago)} — Cache\n**Decision:** Add one\n**Prediction:** It is faster\n"
        f"**Confidence:** {confidence}\n**Outcome:**{outcome}\n**Delta:**\n**Lesson:**\n\n"
    )


class Space:
    def __init__(self, folder, monkeypatch=None, **settings):
        self.now = NOW if monkeypatch else time.time()
        if monkeypatch:
            monkeypatch.setattr(time, "time", lambda: self.now)
        self.home, self.path = Home(folder / "home"), folder / "work space"
        self.config = Config(name="desk", workspace=str(self.path), **settings)
        self.home.path.mkdir(parents=True)
        save_config(self.home, self.config)

    def adopt(self, **options):
        added = adopt(self.home, self.config, **options)
        for name in added if self.now == NOW and not options.get("dry_run") else ():
            self.age(name, 0)
        return added

    def write(self, name, content, age=0):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.age(name, age)

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def age(self, name, seconds):
        os.utime(self.path / name, (self.now - seconds,) * 2)

    def remove(self, *names):
        for path in (self.path / name for name in names):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def files(self):
        paths = (path for path in self.path.rglob("*") if path.is_file())
        return {str(path.relative_to(self.path)): path.read_bytes() for path in paths}

    def verdict(self):
        return judge(inspect(self.home, self.path, self.now).evidence())

    def findings(self):
        return local_findings(inspect(self.home, self.path, self.now))

    def rules(self):
        return {finding.rule for finding in self.findings()}

    def repair(self, *kinds):
        return Repairer(Writer(self.home, self.path), "test", self.now).run(kinds or Repair)


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A node whose workspace does not exist yet."""
    return Space(tmp_path, monkeypatch)


@pytest.fixture
def space(bare):
    bare.adopt(seed=1)
    bare.remove(".tmp/memory-sizes.json")  # so that a test may replace a file by a short one
    return bare
