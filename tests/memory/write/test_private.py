import os
import subprocess
import time

import pytest

from node.config import Config
from node.home import Home
from node.memory.write.fingerprints import blob_id
from node.memory.write.private_blobs import PrivateFiles
from node.memory.write.writer import Writer

CONFIG = Config(name="desk", vault="workspace/lore")


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def save(home, name, data):
    path = home.path / "workspace" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return blob_id(data)


def test_ids_are_gits():
    git = subprocess.run(["git", "hash-object", "--stdin"], input=b"hi\n", capture_output=True)
    assert blob_id(b"hi\n") == git.stdout.decode().strip()


@pytest.mark.parametrize(
    ("name", "private"),
    [
        ("SOUL.md", True),
        ("memory.md", True),
        ("FRIENDS.md", True),
        (".companion-state.md", True),
        (".daemon-state-desk.md", True),
        (".learnings/lessons.md", True),
        (".tmp/session-recap.md", True),
        ("memory/2026-03-01-1432.md", True),
        ("memory/archive/2020/2020-01-01.md", True),
        ("MEMORY_SPEC.md", False),
        ("bin/session-recap", False),
        ("lore/MEMORY.md", False),
        ("projects/plan.md", False),
    ],
)
def test_a_new_file_is_known_at_once(home, name, private):
    files = PrivateFiles(home, CONFIG)
    files.blob_ids()
    blob = save(home, name, b"text")
    assert (blob in files.blob_ids()) == private


def test_empty_and_odd_files_do_not_count(home):
    empty = save(home, "memory/empty.md", b"")
    os.mkfifo(home.path / "workspace/memory/pipe.md")
    (home.path / "workspace/memory/loop.md").symlink_to("loop.md")
    shared = save(home, "lore/note.md", b"shared")
    (home.path / "workspace/memory/note.md").symlink_to("../lore/note.md")
    ids = PrivateFiles(home, CONFIG).blob_ids()
    assert empty not in ids
    assert shared not in ids


def test_quick_edits_of_the_same_size_are_all_seen(home):
    files = PrivateFiles(home, CONFIG)
    blobs = []
    for number in range(10, 40):
        blobs.append(save(home, "MEMORY.md", b"%d" % number))
        assert all(blob in files.blob_ids() for blob in blobs)


def test_old_versions_outlive_a_restart_for_thirty_days(home, monkeypatch):
    old = save(home, "MEMORY.md", b"old")
    PrivateFiles(home, CONFIG).refresh()
    new = save(home, "MEMORY.md", b"new")
    now = time.time()
    for days, remembered in ((0, True), (29, True), (31, False)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        ids = PrivateFiles(home, CONFIG).blob_ids()
        assert (old in ids, new in ids) == (remembered, True)


def test_versions_that_only_the_writer_saw_count(home):
    files = PrivateFiles(home, CONFIG)
    files.blob_ids()
    first = save(home, "USER.md", b"first")
    Writer(home, CONFIG.workspace_in(home)).edit("USER.md", lambda _: b"second", actor="test")
    save(home, "USER.md", b"third")
    assert first in files.blob_ids()
    assert blob_id(b"second") in files.blob_ids()
