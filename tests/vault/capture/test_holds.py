"""Holds that meet each other, a restore, a failure, a join or a lost index."""

import os
import random
import shutil
import sqlite3

import pytest

from protocol.errors import LoremeshError
from tests.support.nodes import wait_for
from tests.support.vaults import meet
from vault.store.index import remove_index

TOKEN = "ghp_" + "q7Lm2Zp9Rt4Vb8Nc3Kd6Wf1Hs5Jg0Ye7Ua2X"
DIARY = "# Memory\n" + "".join(f"- a private thought, number {n}\n" for n in range(10))


def fill(replica, count, folder=""):
    paths = [f"{folder}{number}.md" for number in range(count)]
    for path in paths:
        replica.write(path, f"note {path}\n")
    replica.settle()
    return paths


@pytest.mark.parametrize(("total", "first", "second"), [(60, 50, 10), (400, 300, 25)])
def test_a_second_mass_deletion_is_measured_against_what_is_left(a, b, total, first, second):
    paths = fill(a, total)
    a.delete(*paths[:first]).wait(120).delete(*paths[first : first + second])
    meet(a, b)
    assert (len(a.held), len(b.files)) == (first + second, total)


def test_a_file_that_replaces_a_held_folder_waits_without_stalling(a, b):
    fill(a, 30, "plans/")
    shutil.rmtree(a.folder / "plans")
    a.save("plans", "now a file\n")
    assert a.held["plans"] == "unsyncable"
    a.vault.release(None)
    meet(a.settle([]), b)
    assert (a.held, b.files, b.conflicts) == ({}, {"plans": "now a file\n"}, [])


def test_a_restore_that_fails_leaves_the_deletions_held(a, b, monkeypatch):
    paths = fill(a, 5, "few/") + fill(a, 40)
    moment = a.vault.log("", 1)[0].commit
    a.save("few/new.md", "new\n").delete(*paths)

    def fail(*args):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch, pytest.raises(sqlite3.OperationalError):
        patch.setattr(a.parts.author, "commit", fail)
        a.vault.restore("few", moment)
    meet(a.wait(120), b)
    assert (len(a.held), len(b.files)) == (45, 46)


def test_a_backup_of_merged_notes_is_a_return_to_old_versions(a, b, tmp_path):
    paths = fill(a, 25)
    meet(a, b)
    for replica in (a, b):
        for path in paths:
            replica.write(path, f"note {path}\nfrom {replica.name}\n")
    meet(a.settle(), b.settle())
    shutil.copytree(a.folder, tmp_path / "backup")
    for path in paths:
        b.write(path, "newer words, and more of them\n")
    meet(a, b.settle())
    shutil.copytree(tmp_path / "backup", a.folder, dirs_exist_ok=True)
    meet(a.settle(), b)
    assert (len(a.held), set(b.files.values())) == (25, {"newer words, and more of them\n"})


def test_restoring_a_held_note_is_refused(a):
    a.save("n.md", "one\n")
    moment = a.vault.log("", 1)[0].commit
    a.save("n.md", "two\n").append("n.md", TOKEN)
    for path in ("n.md", ""):
        with pytest.raises(LoremeshError, match=r"n\.md is held"):
            a.vault.restore(path, moment)
    assert a.commits == 2


def test_a_private_copy_stays_held_through_edits_renames_and_restarts(a, b):
    a.keep_private(DIARY)
    a.save("copy.md", DIARY)
    a.restart(lambda: a.write("copy.md", f"---\ntags: x\n---\n{DIARY}".replace("\n", "\r\n")))
    meet(a.rename("copy.md", "other.md").save("plain.md", "# Memory\n"), b)
    assert (a.held, list(b.files)) == ({"other.md": "private"}, ["plain.md"])
    assert b"private thought" not in a.stored_bytes()
    a.vault.release("other.md")
    meet(a.settle().append("other.md", "more\n"), b)
    assert (a.held, b.files) == ({}, a.files)


def test_a_lost_index_does_not_free_a_private_name_that_the_mesh_has_too(a, b):
    b.save("MEMORY.md", "shared on purpose\n")
    b.vault.release("MEMORY.md")
    meet(a.save("MEMORY.md", "my own secrets\n"), b.settle())
    meet(a.restart(lambda: remove_index(a.places.index)), b)
    assert (a.held, b"secrets" in a.stored_bytes()) == ({"MEMORY.md": "private"}, False)


@pytest.mark.parametrize("added", ["mine", TOKEN])
def test_a_lost_index_does_not_undo_an_edit_that_was_yet_to_be_written(a, b, added):
    meet(a.save("n.md", "start\n"), b)
    a.receive(b.append("n.md", "from b\n"))
    a.write("n.md", f"{added}\nstart\n")
    if a.restart(lambda: remove_index(a.places.index)).held:
        a.vault.release("n.md")
    meet(a.settle(), b)
    assert (b.files, b.conflicts) == ({"n.md": f"{added}\nstart\nfrom b\n"}, [])


def test_a_joiners_file_that_was_held_still_overwrites_nothing(a, b):
    a.save("n.md", "the mesh's\n").save("gone.md", "old\n").delete("gone.md")
    b.save("n.md", f"{TOKEN}\n").join(a)
    b.restart().save("gone.md", "old\n")
    b.vault.release("n.md")
    meet(b.settle(), a)
    assert (a.files, a.conflicts) == (
        {"n.md": "the mesh's\n", "gone.md": "old\n"},
        [("n.md", "join")],
    )
    assert b.parts.preexisting.mode is None


def test_an_attachment_that_is_ignored_while_it_is_read_stays_here(a):
    a.write("video.mp4", random.Random(0).randbytes(3_000_000))
    a.vault.hint(["video.mp4"])
    a.step()
    assert a.save(".loremeshignore", "*.mp4\n").commits == 0


def test_an_attachment_with_no_room_waits_and_notes_go_on(a, b, monkeypatch):
    usage = shutil.disk_usage(a.folder)
    a.save("one.bin", "\0" * 3_000_000)
    b.receive(a)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=2_000_000))
        b.save("two.bin", "\1" * 3_000_000).save("n.md", "words\n")
        assert (b.held, b.commits) == ({"one.bin": "unwritable", "two.bin": "unreadable"}, 2)
        assert b.settle().held == {"one.bin": "unwritable", "two.bin": "unreadable"}
        assert a.rename("one.bin", "1.bin").held == {}
    meet(a, b.settle())
    assert (len(a.files), b.files, b.held) == (3, a.files, {})


@pytest.mark.parametrize("after", ["rename", "link", "unlink"])
def test_an_exchange_in_several_steps_can_be_cut_short(a, b, monkeypatch, after):
    meet(a.save("n.md", "one\n"), b)
    real = getattr(os, after)

    def die_after(*args, **options):
        real(*args, **options)
        raise KeyboardInterrupt

    b.receive(a.append("n.md", "two\n"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("vault.system.rename._rename_with", lambda *args: False)
        patch.setattr(os, after, die_after)
        b.settle()
    meet(b.restart().wait(5).wait(5), a)
    assert (b.files, b.conflicts) == ({"n.md": "one\ntwo\n"}, [])
    wait_for(lambda: os.listdir(b.wait(5).parts.folder.temporary) == [])
