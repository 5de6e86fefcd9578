import json
import os
import subprocess
import time

import pytest

from node.config import Config
from node.home import Home
from node.memory.write.private_files import PrivateFiles
from node.memory.write.writer import Writer
from protocol.commits import object_id
from vault.guards.copies import distinctive

CONFIG = Config(name="desk", vault="workspace/lore")


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def watching(home):
    (home.path / "workspace").mkdir(exist_ok=True)
    return PrivateFiles(home, CONFIG, watched=True)


def blob_id(data):
    return object_id("blob", data)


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
    files = watching(home)
    files.texts()
    blob = save(home, name, b"text")
    assert (blob in files.texts()) == private


def test_empty_and_odd_files_do_not_count(home):
    empty = save(home, "memory/empty.md", b"")
    os.mkfifo(home.path / "workspace/memory/pipe.md")
    (home.path / "workspace/memory/loop.md").symlink_to("loop.md")
    shared = save(home, "lore/note.md", b"shared")
    (home.path / "workspace/memory/note.md").symlink_to("../lore/note.md")
    ids = PrivateFiles(home, CONFIG).texts()
    assert empty not in ids
    assert shared not in ids


def test_quick_edits_of_the_same_size_are_all_seen(home):
    files = watching(home)
    blobs = []
    for number in range(10, 40):
        blobs.append(save(home, "MEMORY.md", b"%d" % number))
        assert all(blob in files.texts() for blob in blobs)


def test_old_versions_outlive_a_restart_for_thirty_days(home, monkeypatch):
    old = save(home, "MEMORY.md", b"old")
    PrivateFiles(home, CONFIG).refresh()
    new = save(home, "MEMORY.md", b"new")
    now = time.time()
    for days, remembered in ((0, True), (29, True), (31, False)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        PrivateFiles(home, CONFIG).refresh()
        ids = PrivateFiles(home, CONFIG).texts()
        assert (old in ids, new in ids) == (remembered, True)


def test_versions_that_only_the_writer_saw_count(home):
    files = watching(home)
    files.texts()
    first = save(home, "USER.md", b"first")
    Writer(home, CONFIG.workspace_in(home)).edit("USER.md", lambda _: b"second", actor="test")
    save(home, "USER.md", b"third")
    assert first in files.texts()
    assert blob_id(b"second") in files.texts()


def test_a_save_looks_only_at_the_private_files_that_changed(home, monkeypatch):
    for number in range(50):
        save(home, f"memory/{number}.md", b"%d" % number)
    files, looked_at, lstat = watching(home), set(), os.lstat
    files.texts()
    monkeypatch.setattr(os, "lstat", lambda path: looked_at.add(str(path)) or lstat(path))
    files.texts()
    assert looked_at == set()
    assert save(home, "memory/7.md", b"changed") in files.texts()
    assert {path[-11:] for path in looked_at if path.endswith(".md")} == {"memory/7.md"}


@pytest.mark.parametrize("link", ["MEMORY.md", "memory"])
def test_memory_behind_a_symlink_is_followed(home, tmp_path, link):
    (tmp_path / "elsewhere").mkdir()
    (target := tmp_path / "elsewhere/MEMORY.md").write_text("first")
    files = watching(home)
    (home.path / "workspace" / link).symlink_to(target if link == "MEMORY.md" else target.parent)
    files.texts()
    target.write_text("second")
    assert blob_id(b"second") in files.texts()


def test_a_copied_version_is_never_forgotten(home, monkeypatch):
    text = b"the first private line\nthe second private line\n"
    blob = save(home, "MEMORY.md", text)
    PrivateFiles(home, CONFIG).texts().was_copied(blob)
    save(home, "MEMORY.md", b"new")
    now = time.time()
    for days in (0, 31, 62):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        PrivateFiles(home, CONFIG).refresh()
    assert PrivateFiles(home, CONFIG).texts().source_of(set(distinctive(text))) == blob


def test_what_was_shared_on_purpose_is_never_forgotten(home, monkeypatch):
    save(home, "MEMORY.md", b"old")
    PrivateFiles(home, CONFIG).texts().share("a line for everyone")
    save(home, "MEMORY.md", b"new")
    now = time.time()
    for days in (0, 31, 62):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        PrivateFiles(home, CONFIG).refresh()
    assert distinctive(b"a line for everyone")[0] in PrivateFiles(home, CONFIG).texts().shared


def test_a_format_1_memory_of_blobs_is_read_and_gains_the_lines(home):
    text = b"".join(b"a private thought, number %d\n" % number for number in range(6))
    blob, old = save(home, "MEMORY.md", text), "1" * 40
    status = (home.path / "workspace/MEMORY.md").stat()
    home.memory.mkdir()
    (home.memory / "fingerprints").write_text(f"{old} {int(time.time())}\n")
    stamp = [status.st_ino, status.st_size, status.st_ctime_ns]
    (home.memory / "private-files.json").write_text(json.dumps({"MEMORY.md": [stamp, blob]}))
    texts = PrivateFiles(home, CONFIG).texts()
    assert (old in texts, texts.source_of(set(distinctive(text)))) == (True, blob)


def test_a_version_that_no_save_was_compared_with_is_known(home):
    files = watching(home)
    files.refresh()
    brief = save(home, "memory/idea.md", b"brief")
    files.follow()
    save(home, "memory/idea.md", b"cut out")
    assert brief in files.texts()
