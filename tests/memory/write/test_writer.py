import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import pytest

from node.home import Home
from node.memory.workspace import locks
from node.memory.workspace.layout import TASKS
from node.memory.workspace.refusal import RefusedError
from node.memory.write import audit, backups, rewrite
from node.memory.write.writer import Writer


@pytest.fixture
def writer(tmp_path):
    (tmp_path / "workspace/memory").mkdir(parents=True)
    return Writer(Home(tmp_path / "home"), tmp_path / "workspace")


@pytest.fixture
def note(writer):
    path = writer.workspace / "MEMORY.md"
    path.write_bytes(b"one\n")
    return path


def kept(writer, name="MEMORY.md"):
    return [Path(backup.path).read_bytes() for backup in writer.backups.versions(name)]


def test_an_edit_is_backed_up_and_audited_by_hash(writer, note):
    assert writer.edit("MEMORY.md", lambda old: old + b"secret\n", actor="test")
    assert note.read_bytes() == b"one\nsecret\n"
    assert kept(writer) == [b"one\n", b"one\nsecret\n"]
    [entry] = writer.audit.entries()
    assert (entry.actor, entry.operation, entry.outcome) == ("test", "write", "ok")
    assert entry.previous_hash == sha256(b"one\n").hexdigest()
    assert entry.hash == sha256(b"one\nsecret\n").hexdigest()
    assert sorted(os.listdir(writer.workspace)) == ["MEMORY.md", "memory"]


def test_an_edit_that_changes_nothing_leaves_no_trace(writer, note):
    assert not writer.edit("MEMORY.md", lambda old: old, actor="test")
    assert not writer.create("MEMORY.md", b"other", actor="test")
    assert (kept(writer), list(writer.audit.entries())) == ([], [])


def test_mode_and_mtime_can_be_kept(writer, note):
    note.chmod(0o640)
    os.utime(note, (1000, 1000))
    writer.edit("MEMORY.md", lambda _: b"two", actor="test", keep_mtime=True)
    assert (note.stat().st_mode & 0o777, note.stat().st_mtime) == (0o640, 1000)


def test_a_failed_backup_fails_the_write(writer, note):
    writer.backups.folder.parent.mkdir(parents=True)
    writer.backups.folder.write_text("not a folder")
    with pytest.raises(RefusedError, match="could not be backed up"):
        writer.edit("MEMORY.md", lambda _: b"two", actor="test")
    assert note.read_bytes() == b"one\n"
    assert [entry.outcome for entry in writer.audit.entries()] == ["backup"]


def test_move_never_overwrites_and_delete_keeps_a_backup(writer, note):
    writer.create("memory/archive/a.md", b"there", actor="test")
    with pytest.raises(FileExistsError):
        writer.move("MEMORY.md", "memory/archive/a.md", actor="test")
    writer.move("MEMORY.md", "memory/archive/2020/b.md", actor="test")
    assert writer.delete("memory/archive/2020/b.md", actor="test")
    assert kept(writer, "memory/archive/2020/b.md") == [b"one\n"]
    assert os.listdir(writer.workspace / "memory/archive/2020") == []


@pytest.mark.parametrize("name", ["../out", "/out", "link/out", "linked.md", "pipe", "loop", ""])
def test_there_is_no_way_out(writer, tmp_path, name):
    (writer.workspace / "link").symlink_to(tmp_path)
    (writer.workspace / "linked.md").symlink_to(tmp_path / "out")
    (writer.workspace / "loop").symlink_to("loop")
    os.mkfifo(writer.workspace / "pipe")
    with pytest.raises(RefusedError):
        writer.edit(name, lambda _: b"x", actor="test")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("moment", ["change", "exchange"])
@pytest.mark.parametrize(
    ("mode", "expected"), [("ab", b"ONE\ntheirs\n"), ("wb", b"THEIRS\n")], ids=["append", "replace"]
)
def test_a_write_at_the_same_moment_survives(writer, note, monkeypatch, moment, mode, expected):
    pending = [moment]

    def interrupted(at, step):
        def run(*arguments):
            if at in pending:
                pending.clear()
                with note.open(mode) as file:
                    file.write(b"theirs\n")
            return step(*arguments)

        return run

    monkeypatch.setattr(rewrite, "exchange", interrupted("exchange", rewrite.exchange))
    writer.edit("MEMORY.md", interrupted("change", bytes.upper), actor="test")
    assert note.read_bytes() == expected


def test_a_racing_appender_and_other_writers_lose_nothing(writer, note, tmp_path):
    script = (
        "import sys, time\nfor n in range(400):\n"
        " with open(sys.argv[1], 'a') as f: f.write(f'agent {n}\\n')\n time.sleep(0.0005)"
    )

    def add(number):
        own = Writer(Home(tmp_path / "home"), writer.workspace)
        own.edit("MEMORY.md", lambda old: b"tool %d\n" % number + old, actor="test")

    with subprocess.Popen([sys.executable, "-c", script, note]), ThreadPoolExecutor(2) as pool:
        list(pool.map(add, range(80)))
    expected = ["one", *(f"agent {n}" for n in range(400)), *(f"tool {n}" for n in range(80))]
    assert sorted(note.read_text().splitlines()) == sorted(expected)


def test_a_file_that_is_held_open_is_left_alone(writer, note, monkeypatch):
    monkeypatch.setattr(rewrite, "OPEN_FILE_SECONDS", 0.01)
    with note.open("ab"), pytest.raises(RefusedError, match="open for writing"):
        writer.edit("MEMORY.md", bytes.upper, actor="test")


def test_the_task_lock_folder_is_taken_honoured_and_broken_when_abandoned(writer, monkeypatch):
    monkeypatch.setattr(locks, "TASK_LOCK_SECONDS", 0.05)
    lock = writer.workspace / f"{TASKS}.lk"
    lock.mkdir()
    with pytest.raises(RefusedError, match="Another program holds"):
        writer.create(TASKS, b"x", actor="test")
    os.utime(lock, (0, time.time() - 60))
    writer.edit(TASKS, lambda _: b"held" if lock.is_dir() else b"free", actor="test")
    assert (writer.workspace / TASKS).read_bytes() == b"held"
    assert not lock.exists()


def test_a_snapshot_saves_what_changed_by_other_means(writer, note):
    (writer.workspace / "code.py").write_text("not memory")
    assert writer.snapshot() == ["MEMORY.md"]
    assert writer.snapshot() == []
    note.write_bytes(b"overwritten\n")
    assert writer.snapshot() == ["MEMORY.md"]
    assert kept(writer) == [b"one\n", b"overwritten\n"]


def test_appends_do_not_push_out_an_overwritten_version(writer, note):
    writer.edit("MEMORY.md", lambda _: b"two\n", actor="test")
    for _ in range(backups.ALWAYS_KEPT + 10):
        writer.edit("MEMORY.md", lambda old: old + b"more\n", actor="test")
    assert len(kept(writer)) == backups.ALWAYS_KEPT + 1
    assert kept(writer)[0] == b"one\n"


@pytest.mark.parametrize(("limit", "value"), [("BACKUP_DAYS", 0), ("BACKUP_BYTES", 1)])
def test_retention_is_bounded_but_spares_the_newest(writer, note, monkeypatch, limit, value):
    monkeypatch.setattr(backups, "BACKUP_VERSIONS", 25)
    for number in range(30):
        writer.edit("MEMORY.md", lambda _, n=number: b"%d." % n, actor="test")
    assert len(kept(writer)) == 25
    monkeypatch.setattr(backups, limit, value)
    writer.snapshot()
    assert kept(writer) == [b"29."]


def test_the_audit_log_rotates(writer, monkeypatch):
    monkeypatch.setattr(audit, "AUDIT_LOG_BYTES", 500)
    for number in range(100):
        with writer.audit.recording("test", "read", str(number)):
            pass
    files = [int(entry.file) for entry in writer.audit.entries()]
    assert 20 < len(files) < 40
    assert files == list(range(99, 99 - len(files), -1))


def test_where_writers_cannot_be_seen_an_addition_does_not_cut_one_off(writer, note, monkeypatch):
    monkeypatch.setattr(rewrite.Openers, "write_to", lambda *_: None)
    with note.open("ab") as theirs:
        writer.edit("MEMORY.md", lambda old: old + b"ours\n", actor="test")
        theirs.write(b"theirs\n")
    assert note.read_bytes() == b"one\nours\ntheirs\n"


def test_a_snapshot_in_bulk_keeps_each_file_privately(writer, note, monkeypatch):
    monkeypatch.setattr("node.memory.write.writer.BULK_FILES", 0)
    assert (writer.snapshot(), writer.snapshot(), kept(writer)) == (["MEMORY.md"], [], [b"one\n"])
    assert os.stat(writer.backups.versions("MEMORY.md")[0].path).st_mode & 0o777 == 0o600
