"""An order about held files covers what was listed, and nothing that came since."""

import shutil

import pytest

from protocol.errors import LoremeshError
from tests.support.vaults import meet

TOKEN, OTHER_TOKEN = ("ghp_" + letters * 4 for letters in ("a1B2c3D4e", "Z9y8X7w6v"))


def fill(node, counts):
    for folder, count in counts.items():
        for n in range(count):
            node.write(f"{folder}/{n}.md", f"Note {n} of {folder}, with some words in it\n")
    return node.settle()


def remove(node, folder):
    shutil.rmtree(node.folder / folder)
    return node.settle()


def groups(node):
    return {group.folder: group for group in node.vault.list_held().groups}


def only(node):
    [held] = node.vault.list_held().held
    return held


def count(node, folder):
    return sum(path.startswith(folder) for path in node.files)


@pytest.mark.parametrize("by", ["its group", "all groups"])
@pytest.mark.parametrize("later", ["work/old", "work/new"])
def test_files_that_were_deleted_after_the_list_stay_held(a, b, later, by):
    meet(fill(a, {"work/old": 100, "work/new": 40}), b)
    a.delete(*(f"work/old/{n}.md" for n in range(40, 100)))
    shown = groups(a)["work/old"].id if by == "its group" else a.vault.list_held().all_groups
    a.delete(*(f"{later}/{n}.md" for n in range(30)))
    assert len(a.vault.release(None, shown)) == 60
    meet(a.settle(), b)
    assert (len(b.files), len(a.held)) == (80, 30)
    with pytest.raises(LoremeshError, match="changed since it was shown"):
        a.vault.release(None, shown)


def test_mass_changes_are_listed_and_undone_by_folder(a, b):
    meet(fill(a, {"work/old/x": 15, "work/old/y": 15, "work": 25, "trips": 25}), b)
    remove(a, "work/old")
    remove(a, "trips")
    for n in range(25):
        a.write(f"work/{n}.md", "")
    listed = groups(a.settle())
    assert {folder: (group.files, group.deleted) for folder, group in listed.items()} == {
        "trips": (25, True),
        "work": (25, False),
        "work/old": (30, True),
    }
    a.vault.undo_held(listed["work"].id)
    assert a.settle().files["work/0.md"] == b.files["work/0.md"]
    assert set(groups(a.restart())) == {"trips", "work/old"}
    a.vault.release(None, listed["trips"].id)
    meet(a.settle(), b)
    assert (count(b, "trips"), count(b, "work/old"), count(a, "work/old")) == (0, 30, 0)


def test_a_token_that_was_added_after_the_list_is_not_shared(a, b):
    shown = only(a.save("keys.md", f"{TOKEN}\n")).id
    a.append("keys.md", f"{OTHER_TOKEN}\n")
    with pytest.raises(LoremeshError, match="changed since it was shown"):
        a.vault.release(None, shown)
    a.vault.release(None, only(a).id)
    a.append("keys.md", "xoxb-1234567890-1234567890123-AbCdEfGhIjKlMnOpQrStUvWx\n")  # not read yet
    meet(a, b)
    assert (b.files, a.held) == ({}, {"keys.md": "private"})


HOLDS = {
    "private": lambda a: a.append("plan.md", f"{TOKEN}\n"),
    "old-copy": lambda a: a.put_back("plan.md", "Ship\n"),
}


@pytest.fixture(params=HOLDS)
def shared(request, a, b):
    """The text of a note that both have, and that has a held change on `a`."""
    meet(a.save("plan.md", text := "Ship on Friday, once the tests pass\n"), b)
    assert (only(HOLDS[request.param](a)).kind, only(a).shared) == (request.param, True)
    return text


@pytest.mark.parametrize("then", ["undo", "restore", "release", "save again"])
def test_taking_a_held_note_away_deletes_it_nowhere_unasked(a, b, shared, tmp_path, then):
    shutil.move(a.folder / "plan.md", tmp_path)
    meet(a.settle().wait(100).restart(), b)
    assert (b.files, a.held) == ({"plan.md": shared}, {"plan.md": "removed"})
    steps = {
        "undo": (lambda: a.vault.undo_held(only(a).id), {"plan.md": shared}),
        "restore": (lambda: a.vault.restore("plan.md", None), {"plan.md": shared}),
        "release": (lambda: a.vault.release("plan.md"), {}),
        "save again": (lambda: a.write("plan.md", "Ship\n"), {"plan.md": "Ship\n"}),
    }
    step, files = steps[then]
    step()
    meet(a.settle(), b)
    assert (a.files, b.files, a.held) == (files, files, {})


def test_renaming_a_held_note_deletes_it_nowhere(a, b):
    meet(a.save("plan.md", "Ship on Friday\n"), b)
    meet(a.append("plan.md", f"{TOKEN}\n").rename("plan.md", "launch.md").wait(100), b)
    assert b.files == {"plan.md": "Ship on Friday\n"}
    meet(a.save("launch.md", "Ship on Friday\n"), b)
    assert (b.files, a.held) == ({"launch.md": "Ship on Friday\n"}, {})


def test_undoing_a_held_change_keeps_it_aside(a, b, shared):
    held = a.files["plan.md"]
    a.vault.undo_held(only(a).id)
    meet(a.settle(), b)
    assert (a.files, b.files, a.held) == ({"plan.md": shared}, {"plan.md": shared}, {})
    assert [path.read_text() for path in a.folder.glob(".loremesh/replaced/*/*")] == [held]


def test_a_file_that_was_never_shared_just_goes(a):
    assert not only(a.save("keys.md", f"{TOKEN}\n")).shared
    assert a.delete("keys.md").held == {}
