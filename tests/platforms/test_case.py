"""A member on a disk that ignores case, and one on a disk that does not."""

import pytest

from tests.support.vaults import meet
from vault.store.index import remove_index


@pytest.fixture
def split(mac, pi):
    """The peer's `projects/log.md` has come into the Mac's `Projects/`."""
    meet(mac.save("Projects/plan.md", "plan\n"), pi)
    meet(pi.save("projects/log.md", "one\n"), mac)
    assert mac.files == {"Projects/plan.md": "plan\n", "Projects/log.md": "one\n"}


def test_a_pattern_ignores_a_folder_in_any_case(mac, pi):
    mac.save(".loremeshignore", "private/\n*.KEY\n")
    meet(mac.save("Private/diary.md", "diary\n").save("a.key", "k\n").save("n.md", "n\n"), pi)
    assert (pi.files, b"diary" in mac.stored_bytes()) == ({"n.md": "n\n"}, False)


def test_a_note_in_a_folder_of_another_case_stays_one_note(split, mac, pi):
    meet(mac.restart().wait(5), pi.append("projects/log.md", "two\n"))
    mac.write("Projects/log.md", "one\ntwo\nthree\n")
    pi.pull(mac.settle(["PROJECTS/LOG.md"]))
    assert pi.files == {"Projects/plan.md": "plan\n", "projects/log.md": "one\ntwo\nthree\n"}
    assert mac.held == {}


@pytest.mark.parametrize("loss", ["index", "aliases and history"])
def test_it_stays_one_note_after_a_loss(split, mac, pi, loss):
    if loss == "index":
        mac.restart(lambda: remove_index(mac.places.index))
    else:
        (mac.folder / ".loremesh/aliases.json").unlink()
        mac.join(pi)
    meet(mac, pi)
    assert (set(pi.files), mac.held) == ({"Projects/plan.md", "projects/log.md"}, {})


def test_it_follows_its_folder_and_can_be_deleted(split, mac, pi):
    (mac.folder / "Projects").rename(mac.folder / "Work")
    pi.pull(mac.settle(["Projects", "Work"]))
    assert set(pi.files) == {"Work/plan.md", "Work/log.md"}
    meet(pi.save("work/new.md", "new\n"), mac)
    (mac.folder / "Work/new.md").unlink()
    assert set(pi.pull(mac.settle(["Work/new.md"])).files) == {"Work/plan.md", "Work/log.md"}


def test_the_peer_can_move_it_to_the_other_spelling(split, mac, pi):
    meet(pi.rename("projects/log.md", "Projects/log.md"), mac)
    meet(mac.append("Projects/log.md", "two\n"), pi)
    assert pi.files == mac.files == {"Projects/plan.md": "plan\n", "Projects/log.md": "one\ntwo\n"}


def test_folders_of_two_cases_that_come_together(mac, pi):
    paths = {"A/B/x.md", "a/b/y.md", "a/B/c/z.md"}
    for path in paths:
        pi.write(path, path)
    meet(pi.settle(), mac)
    assert (set(pi.files), set(mac.files.values()), mac.held) == (paths, paths, {})


@pytest.mark.parametrize("twin", ["Projects/log.md", "projects/LOG.md", "projects/plan.md"])
def test_a_second_note_of_the_same_name_is_held_and_replaces_nothing(split, mac, pi, twin):
    before = mac.files
    pi.pull(mac.pull(pi.save(twin, "another\n")))
    assert (mac.files, mac.held, len(pi.files)) == (before, {twin: "unwritable"}, 3)


@pytest.mark.parametrize("renamer", ["mac", "pi"])
def test_a_change_of_case_stands_though_the_folder_has_a_dotfile(mac, pi, renamer):
    meet(mac.save("notes/deep/n.md", "n\n").save("notes/.order", "mine"), pi)
    one = mac if renamer == "mac" else pi
    (one.folder / "notes").rename(one.folder / "between")
    meet(one.rename("between", "Notes"), pi if one is mac else mac)
    assert mac.files == pi.files == {"Notes/deep/n.md": "n\n"}
    assert (mac.folder / "Notes/.order").read_text() == "mine"


def test_a_peers_change_of_case_in_a_files_name(mac, pi):
    meet(pi.save("readme.md", "r\n"), mac)
    meet(pi.rename("readme.md", "README.md"), mac)
    assert (mac.files, pi.files, mac.held) == ({"README.md": "r\n"}, mac.files, {})
