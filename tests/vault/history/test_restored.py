"""Homes that are put back from a backup."""

import shutil

import pytest

from tests.support.vaults import meet

TEXT = "# Plan\nthe first line of the plan\nthe second line of it\n"


def back_up(replica, unsaved=()):
    """Returns a function that puts the backup back, and then writes some files."""
    backup = replica.home.with_name(f"{replica.name}-backup")

    def write(files):
        for path, text in dict(files).items():
            replica.write(path, text)

    def put_back(files, keeps_folder):
        lost = replica.home.rename(backup.with_name(f"{replica.name}-lost"))
        backup.rename(replica.home)
        if keeps_folder:
            shutil.rmtree(replica.folder)
            (lost / "vault").rename(replica.folder)
        write(files)

    replica.close()
    write(unsaved)
    shutil.copytree(replica.home, backup)
    replica.open()
    return lambda files=(), keeps_folder=False: replica.restart(
        lambda: put_back(files, keeps_folder)
    )


@pytest.mark.parametrize("later", ["", "after the restore\n"])
def test_a_note_that_was_renamed_before_its_first_commit_is_one_note(a, b, later):
    restore = back_up(a, {"new.md": TEXT})
    a.rename("new.md", "named.md").append("named.md", "before the restore\n")
    b.pull(a).append("named.md", "from b\n")
    meet(restore({"new.md": TEXT + later}), b)
    files = {"named.md": f"{TEXT}before the restore\nfrom b\n{later}"}
    assert (a.files, b.files, a.conflicts) == (files, files, [])


@pytest.mark.parametrize(
    ("forgotten", "new", "text"),
    [("a.md", "b.md", "# Plan\nof another kind\n"), ("2027-01-01.md", "2027-01-02.md", TEXT)],
)
def test_another_note_that_is_made_after_the_restore_stays_apart(a, b, forgotten, new, text):
    restore = back_up(a)
    b.pull(a.save(forgotten, TEXT))
    meet(restore({new: text}), b)
    assert (b.files, b.conflicts) == ({forgotten: TEXT, new: text}, [])


@pytest.mark.parametrize("own", ["", "from a\n"])
def test_an_older_home_doubles_none_of_the_peers_lines_that_its_folder_has(a, b, c, own):
    meet(a.save("n.md", TEXT), b, c)
    restore = back_up(a)
    b.append("n.md", "from b\n")
    c.save("n.md", TEXT.replace("first", "1st")).append("n.md", "from c\n")
    b.append("n.md", "b again\n")
    merged = a.pull(b).pull(c).files["n.md"]
    b.append("n.md", "b later\n")
    meet(restore({"n.md": merged + own}, keeps_folder=True), b, c)
    expected = sorted(f"{merged}{own}b later\n".splitlines())
    assert (sorted(b.files["n.md"].splitlines()), b.conflicts) == (expected, [])


@pytest.mark.parametrize("renamed", ["never", "before", "after"])
def test_nor_a_note_that_a_peer_made_meanwhile(a, b, renamed):
    meet(a.save("other.md", "other\n"), b)
    restore, path = back_up(a), "n.md"
    b.save(path, "# Plan\nan idea\n").save(path, TEXT)
    if renamed == "before":
        b.rename(path, path := "m.md")
    a.pull(b)
    b.append(path, "from b\n")
    restore({path: TEXT + "from a\n"}, keeps_folder=True).restart()
    if renamed == "after":
        b.rename(path, path := "m.md")
    meet(a, b)
    assert (b.files, b.conflicts) == ({"other.md": "other\n", path: TEXT + "from b\nfrom a\n"}, [])


def test_a_node_that_was_only_stopped_repeats_nothing(a, b):
    meet(b.save("n.md", TEXT), a)
    b.append("n.md", "- fed the cat\n")
    meet(a.restart(lambda: a.write("n.md", TEXT + "- fed the cat\n- left\n"), clean=False), b)
    assert b.files["n.md"].count("cat") == 2


def test_what_is_found_after_a_restore_follows_the_saves_that_it_repeats(a, b):
    meet(a.save("n.md", TEXT), b)
    restore = back_up(a)
    found = a.pull(b.append("n.md", "from b\n")).files["n.md"]
    a.skew = -100  # for the file's time only
    a.write("n.md", found)
    a.skew = 0
    meet(restore(keeps_folder=True), b)
    edits = sorted(b.history.versions.latest("n.md", 9), key=lambda edit: edit.order)
    assert [edit.guessed for edit in edits] == [False, False, True]
    assert b.files == {"n.md": found}
