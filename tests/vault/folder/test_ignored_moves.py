"""What was ignored stays on this machine when it gets a name that is not."""

import os

import pytest

from tests.support.vaults import meet
from vault.binding import start_over
from vault.folder.ignore import IGNORE_FILE
from vault.store.index import remove_index

RULES = "Private/\nWork/Pay/\n*.secret\n*.part\n"


@pytest.fixture
def ignoring(a):
    for path in ("Private/Deep/n.md", "Private/n.md", "Work/Pay/n.md", "n.secret"):
        a.write(path, f"the secret of {path}\n")
    a.write("Work/plan.md", "for everyone\n")
    return a.save(IGNORE_FILE, RULES)


def move(replica, old, new):
    """With only the events that a watcher gives."""
    (replica.folder / old).rename(replica.folder / new)
    return replica.settle([old]).settle([new])


@pytest.mark.parametrize("how", ["events", "rescan", "stopped"])
@pytest.mark.parametrize(
    ("old", "new", "held"),
    [
        ("Private", "Private stuff", "Private stuff"),
        ("Private/Deep", "Work/Deep", "Work/Deep"),
        ("Private/n.md", "n.md", "n.md"),
        ("Private/n.md", "Work/plan.md", "Work/plan.md"),
        ("n.secret", "n.md", "n.md"),
        ("Work", "Job", "Job/Pay"),
    ],
)
def test_it_is_held_under_its_new_name(ignoring, how, old, new, held):
    if how == "events":
        move(ignoring, old, new)
    elif how == "rescan":
        ignoring.rename(old, new)
    else:
        ignoring.restart(lambda: (ignoring.folder / old).rename(ignoring.folder / new))
    assert ignoring.wait(5).held == {held: "private"}
    assert b"the secret" not in ignoring.stored_bytes()


def test_it_stays_held_through_edits_moves_and_lost_records(ignoring, b):
    a = move(move(ignoring, "Private", "Mine"), "n.secret", "n.md")
    a.save("Mine/new.md", "the secret grows\n").delete("n.md").save("n.md", "the secret, edited\n")
    move(move(a, "Mine", "Ours"), "Ours/new.md", "new.md").wait(5)
    a.restart(lambda: remove_index(a.places.index)).restart(lambda: start_over(a.places, "join"))
    meet(a, b.save("Ours/theirs.md", "from b\n"))
    assert (set(a.held), set(b.files)) == (
        {"Ours", "n.md", "new.md"},
        {"Work/plan.md", "Ours/theirs.md"},
    )


def test_the_ways_out(ignoring, b):
    a = ignoring.rename("Private", "Mine")
    assert a.rename("Mine", "Private").wait(5).held == {}
    assert a.rename("Private", "Mine").save(IGNORE_FILE, f"{RULES}Mine/\n").held == {}
    a.rename("Mine", "Ours").vault.release("Ours")
    meet(a.settle(), b)
    assert (a.held, set(b.files)) == ({}, {"Ours/n.md", "Ours/Deep/n.md", "Work/plan.md"})


def test_a_shared_note_that_it_replaced_can_be_put_back(ignoring):
    a = ignoring.rename("n.secret", "Work/plan.md")
    a.vault.undo_held(a.vault.list_held().held[0].id)
    assert (a.settle().held, a.files["Work/plan.md"]) == ({}, "for everyone\n")
    [aside] = (a.folder / ".loremesh/replaced").rglob("plan.md")
    assert b"the secret" in aside.read_bytes() and b"the secret" not in a.stored_bytes()
    assert a.rename("Private/n.md", "Work/plan.md").delete("Work/plan.md").wait(5).held == {
        "Work/plan.md": "removed"
    }


def test_ordinary_files_are_not_held(ignoring):
    a = ignoring.save("film.txt.part", "a download\n").rename("film.txt.part", "film.txt")
    a.save("x.tmp", "a save\n").rename("x.tmp", "Work/plan.md")
    os.link(a.folder / "film.txt", a.folder / "Private/film.txt")
    a.delete("n.secret").save("new.md", "this may get the same inode\n").append("film.txt", "on\n")
    assert a.held == {}
    assert [path for path, _ in a.vault.paths()] == ["Work/plan.md", "film.txt", "new.md"]
