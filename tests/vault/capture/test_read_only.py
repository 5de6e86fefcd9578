"""What a read-only member does with changes in its own folder."""

import os
from contextlib import closing

import pytest

from protocol.errors import LoremeshError
from tests.support.nodes import tree
from tests.support.vaults import Replica

NOTES = {name: f"{name}\n" for name in ("edited.md", "deleted.md", "moved.md", "other.md")}


@pytest.fixture
def reader(a, tmp_path):
    """It has edited, deleted, renamed and made files, and a writer has edited every note since."""
    for path, text in NOTES.items():
        a.write(path, text)
    with closing(Replica(tmp_path, "reader", read_only=True)) as reader:
        reader.pull(a.settle()).append("edited.md", "mine\n").delete("deleted.md")
        reader.rename("moved.md", "dir/moved.md").save("large.bin", os.urandom(3_000_000))
        for path in NOTES:
            a.append(path, "theirs\n")
        yield reader.pull(a)


HELD = dict.fromkeys(
    ["edited.md", "deleted.md", "moved.md", "dir/moved.md", "large.bin"], "read-only"
)


def lose_index(replica):
    for path in replica.home.glob("index.db*"):
        path.unlink()


def test_each_change_is_held_and_never_overwritten(a, reader):
    before = reader.files
    assert (before["edited.md"], before["other.md"]) == ("edited.md\nmine\n", "other.md\ntheirs\n")
    assert reader.held == reader.wait(3600).restart().held == HELD
    assert (reader.files, reader.vault.tips()[0].id) == (before, a.vault.tips()[0].id)
    assert b"mine" not in reader.stored_bytes()
    reader.restart(lambda: lose_index(reader))
    assert before.items() <= reader.files.items()
    assert reader.commits == a.commits


def test_nothing_makes_it_commit(a, reader):
    for path in HELD:
        with pytest.raises(LoremeshError, match=r"cannot be released.*read-only member"):
            reader.vault.release(path)
    with pytest.raises(LoremeshError, match="read-only member, so it cannot change the vault"):
        reader.vault.restore("other.md", reader.vault.log("", 100)[-1].commit)
    assert (reader.settle().held, reader.commits) == (HELD, a.commits)


def test_restore_takes_the_meshs_version_and_keeps_what_was_saved(a, reader):
    assert reader.vault.restore("edited.md", None) == ["edited.md"]
    assert reader.settle().held.keys() == HELD.keys() - {"edited.md"}
    reader.vault.restore("", None)
    assert (reader.settle().files, reader.held) == (a.files, {})
    assert b"edited.md\nmine\n" in tree(reader.folder / ".loremesh/replaced").values()


def test_a_change_that_is_taken_back_ends_its_hold(a, reader):
    reader.save("edited.md", NOTES["edited.md"]).save("deleted.md", NOTES["deleted.md"])
    reader.rename("dir/moved.md", "moved.md").delete("large.bin")
    assert (reader.files, reader.held) == (a.files, {})


def test_its_changes_are_committed_once_it_can_write(a, reader):
    reader.read_only = False
    assert reader.restart().held == {}
    assert "mine" in a.pull(reader).files["edited.md"]


def test_swapped_names_are_held_and_can_be_undone(a, reader):
    reader.vault.restore("", None)
    folder = reader.settle().folder
    for old, new in (("moved.md", "x"), ("other.md", "moved.md"), ("x", "other.md")):
        (folder / old).rename(folder / new)
    assert reader.settle().held == dict.fromkeys(["moved.md", "other.md"], "read-only")
    reader.vault.restore("", None)
    assert reader.settle().files == a.files
