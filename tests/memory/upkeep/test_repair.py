import os
import threading

import pytest

from node.memory.write.writer import Writer
from protocol.repairs import Repair, repairs_for
from tests.memory.workspaces import DAY, PREDICTIONS, TASKS, TODAY, ago, day, prediction, task

MARK = "  stale: true  # no update for 48 hours; review this task\n"


def neglect(space):
    space.remove(TODAY, "memory/archive")
    space.write(f"memory/{day(31)}.md", f"# {day(31)}\n\n## Launch\n- It went well\n")
    space.write(PREDICTIONS, prediction(8))
    space.write(TASKS, task(updated_at=ago(3 * DAY)))
    space.age("MEMORY.md", 8 * DAY)


def test_all_six_are_asked_for_made_audited_and_made_once(space):
    neglect(space)
    assert repairs_for(space.verdict()) == list(Repair)
    assert space.repair() == list(Repair)
    assert space.rules() == {"memory-stale", "task-stale"}  # flagged, not made to look fresh
    assert space.read(TODAY) == "# 2026-07-20 — Daily Log\n"
    assert "MEMORY.md" in space.read(".tmp/memory-needs-refresh")
    writer = Writer(space.home, space.path)
    audited = {entry.file for entry in writer.audit.entries() if entry.actor == "test"}
    assert audited >= {
        TODAY,
        "memory/archive",
        f"memory/{day(31)}.md",
        PREDICTIONS,
        TASKS,
        "MEMORY.md",
    }
    assert len(prediction(8).encode()) in [b.size for b in writer.backups.versions(PREDICTIONS)]
    after = space.files()
    assert space.repair() == []
    assert space.files() == after


def test_only_the_named_kind_runs(space):
    neglect(space)
    assert space.repair(Repair.CREATE_ARCHIVE) == [Repair.CREATE_ARCHIVE]
    assert "today-missing" in space.rules()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("**Outcome:**\n", "**Outcome:** [expired]\n"),
        ("**Outcome:** [pending]\n", "**Outcome:** [expired]\n"),
        ("- **Outcome**: TBD <!-- a -->\n", "- **Outcome**: [expired] <!-- a -->\n"),
        ("**Outcome:** [ask Ana]\n", "**Outcome:** [expired] [ask Ana]\n"),
        ("", "**Outcome:** [expired]\n"),
        ("**Outcome:** It was\n", "**Outcome:** It was\n"),
    ],
)
def test_expiry_changes_only_the_outcome_of_old_open_predictions(space, before, after):
    def file(outcome):
        text = prediction(7) + prediction(8).replace("**Outcome:**\n", outcome)
        return b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() + b"caf\xe9"

    space.write(PREDICTIONS, file(before), age=5 * DAY)
    space.repair()
    assert (space.path / PREDICTIONS).read_bytes() == file(after)
    assert (space.path / PREDICTIONS).stat().st_mtime == space.now - 5 * DAY


def test_a_stale_task_gains_a_field_and_loses_it_once_updated(space):
    stale = task(updated_at=ago(2 * DAY + 1), colour="a: b")
    fresh = task("T-20260701-002", updated_at=ago(2 * DAY))
    space.write(TASKS, stale + "\n" + fresh.rstrip(), age=3 * DAY)
    space.repair()
    assert space.read(TASKS) == stale + MARK + "\n" + fresh.rstrip()
    assert space.rules() == {"task-stale"}
    assert space.now - (space.path / TASKS).stat().st_mtime > 2 * DAY
    space.write(TASKS, task() + MARK)
    space.repair()
    assert space.read(TASKS) == task()


def test_archiving_keeps_files_whole_and_overwrites_nothing(space):
    kept = {
        "memory/archive/2026-05-01.md": "already here",
        "memory/2026-05-01-1432.md": "a session",
        "memory/ideas.md": "undated",
        "memory/sub/2026-05-01.md": "nested",
        f"memory/{day(30)}.md": f"# {day(30)}",
    }
    moved = {
        "2026-05-01.md": b"# 1 May\r\n## Launch\r\n- caf\xe9",
        "2026-05-02-notes.md": b"- note",
    }
    for name, text in (kept | {f"memory/{n}": data for n, data in moved.items()}).items():
        space.write(name, text)
    space.write("memory/archive/2026-05-summary.md", "My own summary")
    assert space.repair() == [Repair.ARCHIVE_DAILIES]
    files = space.files()
    assert all(files[name] == text.encode() for name, text in kept.items())
    assert files["memory/archive/2026-05-01.2.md"] == moved["2026-05-01.md"]
    assert files["memory/archive/2026-05-02-notes.md"] == b"- note"
    summary = space.read("memory/archive/2026-05-summary.md")
    assert summary.startswith("My own summary\n")
    assert "(2026-05-01.2.md): Launch; caf" in summary
    space.write("memory/2026-05-03.md", "# 3 May")
    space.repair()
    assert (
        space.read("memory/archive/2026-05-summary.md")
        == summary + "- [2026-05-03](2026-05-03.md)\n"
    )


def test_one_file_that_cannot_be_archived_does_not_stop_the_rest(space):
    os.mkfifo(space.path / "memory/2026-05-01.md")
    space.write("memory/2026-05-02.md", "# 2 May")
    assert space.repair() == [Repair.ARCHIVE_DAILIES]
    assert space.read("memory/archive/2026-05-02.md") == "# 2 May"


def test_the_flag_goes_once_memory_is_fresh(space):
    space.age("MEMORY.md", 8 * DAY)
    space.repair()
    space.age("MEMORY.md", 0)
    space.repair()
    assert not (space.path / ".tmp/memory-needs-refresh").exists()


def test_an_agent_that_appends_during_repairs_loses_nothing(space):
    def append():
        for number in range(60):
            with (space.path / PREDICTIONS).open("a") as file:
                file.write(prediction(9).replace("Cache", f"n{number}."))
            threading.Event().wait(0.002)

    agent = threading.Thread(target=append)
    agent.start()
    while agent.is_alive():
        space.repair(Repair.EXPIRE_PREDICTIONS)
    space.repair(Repair.EXPIRE_PREDICTIONS)
    text = space.read(PREDICTIONS)
    assert [text.count(f"n{number}.") for number in range(60)] == [1] * 60
    assert text.count("[expired]") == 60
