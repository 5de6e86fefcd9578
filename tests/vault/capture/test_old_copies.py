"""Backups, checkouts and scripts that take newer work away."""

import subprocess

import pytest

from protocol.commits import SECOND
from tests.support.vaults import meet
from vault.guards.accidents import harm_of, is_backdated

OLD, NEW = "# Note {}\nthe first draft\n", "# Note {}\nthe first draft\nnewer work\n"


def fill(replica, text, count=30):
    for number in range(count):
        replica.write(f"{number}.md", text.format(number))
    return replica.settle()


def git(replica, *words):
    who = ["-c", "user.name=x", "-c", "user.email=x@example.com"]
    subprocess.run(["git", *who, *words], cwd=replica.folder, check=True, capture_output=True)


@pytest.fixture
def checked_out(a, b):
    """Notes with a git history of their own from before the mesh, put back to the first commit."""
    git(a, "init")
    for text, title in ((OLD, "An early title"), (NEW, "The later title")):
        for number in range(30):
            a.write(f"{number}.md", text.format(number))
        a.write("reworded.md", f"{title}\n")
        git(a, "add", ".")
        git(a, "commit", "-m", title)
    meet(a.settle(), b)
    before = b.files
    git(a, "checkout", "HEAD~")
    a.settle([f"{number}.md" for number in range(30)] + ["reworded.md"])
    meet(a, b)
    assert (list(a.held.values()), b.files) == (["mass"] * 31, before)
    return before


@pytest.mark.parametrize("is_released", [False, True])
def test_the_checkout_that_repairs_one_is_not_held(a, b, checked_out, is_released):
    if is_released:
        a.vault.release(None)
        meet(a.settle(), b)
        assert b.files["0.md"] == OLD.format(0)
    git(a, "checkout", "-")
    meet(a.wait(120), b)
    assert (a.held, b.files) == ({}, checked_out)


def test_restore_keeps_the_text_that_history_lacks(a, checked_out):
    assert a.append("0.md", "typed meanwhile\n").held["0.md"] == "mass"
    assert len(a.vault.restore("", None)) == 31
    assert (a.settle([]).files, a.held) == (checked_out, {})
    [kept] = a.folder.glob(".loremesh/replaced/*/0.md")
    assert kept.read_text() == OLD.format(0) + "typed meanwhile\n"


def test_a_link_renamed_throughout_the_vault_is_no_mass_change(a, b):
    fill(a, "# {}\nSee [[Projects/The long name of a plan|plan]], [it](The%20long%20name.md)\n")
    meet(fill(a, "# {}\nSee [[P]], [P](P.md)\n"), b)
    assert (a.held, b.files) == ({}, a.files)


@pytest.mark.parametrize("then", ["restore", "release"])
def test_one_copy_with_an_old_mtime_is_held(a, b, then):
    meet(fill(a, NEW, 3), b)
    meet(a.put_back("0.md", OLD.format(0)).append("0.md", "typed into it\n"), b)
    assert (a.held, b.files["0.md"]) == ({"0.md": "old-copy"}, NEW.format(0))
    a.vault.restore("0.md", None) if then == "restore" else a.vault.release("0.md")
    meet(a.settle([]), b)
    assert (a.held, a.files, "newer work" in b.files["0.md"]) == ({}, b.files, then == "restore")


@pytest.mark.parametrize("newer", ["## Doing\n## Done\n- [[A]]\n", "## Doing\n- [[B]]\n## Done\n"])
def test_an_old_copy_that_undoes_a_move_or_a_changed_link_is_held(a, newer):
    a.save("n.md", newer).put_back("n.md", "## Doing\n- [[A]]\n## Done\n")
    assert a.held == {"n.md": "old-copy"}


def test_an_old_mtime_alone_holds_nothing(a):
    fill(a, OLD, 1).put_back("0.md", NEW.format(0)).put_back("new.md", "from a camera\n")
    assert a.held == {}


def test_an_edit_made_while_off_is_no_old_copy_whatever_the_peers_clock(a, b):
    b.skew = 86400
    meet(fill(b, NEW, 1), a)
    a.write("0.md", OLD.format(0))
    a.skew = 3600  # it starts an hour later
    assert a.restart().held == {}


@pytest.mark.parametrize(
    ("modified", "is_old"),
    [(50.5, False), (50.4996, False), (50.0, False), (50.4, True), (49.0, True), (99.9, False)],
)
def test_an_mtime_that_was_kept_is_not_backdated(modified, is_old):
    times = {"modified": modified, "arrived": 100, "replaced": 50.5}
    assert (
        is_backdated(**{k: round(v * 10**4) * SECOND // 10**4 for k, v in times.items()}) == is_old
    )


@pytest.mark.parametrize(
    ("before", "after", "harm"),
    [
        ("one\ntwo\n", "one\ntwo\nthree\n", None),
        ("one\ntwo\n", "two\r\n\r\none  \r\n", None),
        ("- [ ] task\n", "- [x] task\n", None),
        ("one\ntwo\n", "one\n", "cut down"),
        ("Start. A later sentence was added here.\n", "Start.\n", "cut down"),
        ("开始。后来又在这里加了很长很长的一句新的话。\n", "开始。\n", "cut down"),
        ("a colour\n", "a color\n", "reworded"),
        ("one\n", "", "emptied"),
    ],
)
def test_what_counts_as_taking_text_away(before, after, harm):
    assert harm_of(before.encode(), after.encode(), is_old_version=False) == harm


@pytest.mark.parametrize("how", ["delete", "empty"])
def test_slow_deletions_count_too(a, b, how):
    fill(a, NEW, 40)
    for number in range(30):
        a.skew += 600
        a.wait(600)
        if how == "delete":
            a.delete(f"{number}.md")
        else:
            a.save(f"{number}.md", "")
        if number == 10:
            a.restart()
    meet(a, b)
    assert (len(a.held), sum(map(bool, b.files.values()))) == (10, 20)


def test_an_inbox_can_be_emptied_for_ever(a):
    fill(a, NEW, 6)
    for number in range(30):
        a.save(f"inbox/{number}.md", f"job {number}\n").wait(30).delete(f"inbox/{number}.md")
    assert a.held == {}
