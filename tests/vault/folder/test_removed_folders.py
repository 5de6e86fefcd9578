"""A folder goes only where a user removed it."""

import shutil

import pytest

from protocol.commits import Record, read_commit, write_commit
from protocol.errors import PeerError
from tests.support.vaults import meet
from vault.store.index import remove_index


def folders(replica):
    found = (path.relative_to(replica.folder) for path in replica.folder.rglob("*/"))
    return {str(path) for path in found if not path.parts[0].startswith(".")}


def test_an_emptied_folder_stays_until_someone_removes_it(a, b, c):
    meet(a.save("Work/Inbox/a.md", "a\n"), b, c)
    meet(a.rename("Work/Inbox/a.md", "a.md"), b, c)
    assert folders(b) == folders(c) == {"Work", "Work/Inbox"}
    (b.restart().folder / "Work/Inbox").rmdir()
    meet(b.settle(["Work/Inbox"]), a, c)
    assert folders(a) == folders(c) == {"Work"}
    commits = a.commits
    meet(a.restart(), b.settle(), c.settle())
    assert (a.commits, [logged.changed for logged in a.vault.log("", 9)]) == (commits, [1, 1])


def test_a_renamed_folder_leaves_no_ghost_and_keeps_its_mode(a, b):
    meet(a.save("x/deep/n.md", "n\n").save("x/done/d.md", "d\n"), b)
    meet(a.delete("x/done/d.md"), b)
    b.save("x/.DS_Store", "junk")
    (b.folder / "x/unsynced").mkdir()
    (b.folder / "x").chmod(0o700)
    (a.folder / "x").rename(a.folder / "y")
    b.pull(a.settle(["x", "y"]))
    assert (folders(b), (b.folder / "y").stat().st_mode & 0o777) == ({"y", "y/deep"}, 0o700)


def test_a_concurrent_edit_follows_the_rename_and_leaves_no_ghost(a, b, c):
    meet(a.save("x/n.md", "n\n"), b, c)
    c.receive(a.rename("x", "y"))
    c.receive(b.append("x/n.md", "more\n"))
    meet(c, a, b)
    assert folders(a) == folders(b) == folders(c) == {"y"}


def test_a_removed_folder_stays_for_what_only_this_machine_has(a, b):
    meet(a.save("x/n.md", "x\n").save("y/n.md", "y\n").save("z/n.md", "z\n"), b)
    b.save("x/.private", "mine").save("x/.DS_Store", "junk").save("y/new.md", "new\n")
    for name in "xyz":
        shutil.rmtree(a.folder / name)
    meet(a.settle(), b)
    assert (folders(b), b.files, a.files) == ({"x", "y"}, {"y/new.md": "new\n"}, b.files)
    assert {path.name for path in (b.folder / "x").iterdir()} == {".private", ".DS_Store"}


def test_an_old_removal_does_not_take_a_folder_that_was_made_again(a, b, c):
    meet(a.save("Inbox/one.md", "one\n"), b)
    shutil.rmtree(a.folder / "Inbox")
    a.settle().save("Inbox/two.md", "two\n").delete("Inbox/two.md")
    (c.folder / "Inbox").mkdir()
    meet(a, b, c)
    b.restart(lambda: remove_index(b.places.index))
    assert folders(a) == folders(b) == folders(c) == {"Inbox"}


def test_a_held_mass_deletion_removes_no_folder(a, b):
    for number in range(30):
        a.write(f"x/{number}.md", f"{number}\n")
    meet(a.settle(), b)
    shutil.rmtree(a.folder / "x")
    meet(a.settle(), b)
    assert len(b.files) == 30
    a.vault.release(None)
    meet(a.settle(), b)
    assert folders(b) == set()


def test_empty_folders_give_way_to_a_peers_file(a, b):
    (b.folder / "x/y").mkdir(parents=True)
    meet(a.save("x", "a file\n"), b)
    assert (b.files, b.held) == ({"x": "a file\n"}, {})


@pytest.mark.parametrize("path", ["", "..", "a/../..", "/etc", ".git", ".obsidian", "e\u0301"])
def test_a_removal_outside_the_vault_is_refused(a, path):
    commit = write_commit("0" * 40, [], Record(2, 0, (), removed_folders=(path,)), "", a.identity)
    with pytest.raises(PeerError, match="a commit holds"):
        read_commit(commit.raw)
