"""The conflict table, through real folders and stores."""

import pytest

from protocol.errors import LoremeshError
from tests.support.vaults import meet

NOTE = "# Plan\none\ntwo\nthree\n"


@pytest.fixture(autouse=True)
def shared_note(a, b):
    a.save("n.md", NOTE)
    meet(a, b)


def agreed(*replicas):
    meet(*replicas)
    assert all(replica.files == replicas[0].files for replica in replicas)
    return replicas[0].files, replicas[0].conflicts


def resolve(replica, path, keep=None):
    replica.vault.resolve(path, keep)
    replica.settle()


def clash(a, b):
    a.save("n.md", NOTE.replace("two", "from a"))
    b.save("n.md", NOTE.replace("two", "from b"))
    meet(a, b)


def test_different_lines_both_stay(a, b):
    a.save("n.md", NOTE.replace("one", "ONE"))
    b.save("n.md", NOTE.replace("three", "THREE"))
    assert agreed(a, b) == ({"n.md": "# Plan\nONE\ntwo\nTHREE\n"}, [])


def test_the_same_bytes_are_no_conflict(a, b):
    for replica in (a, b):
        replica.append("n.md", "same\n")
    assert agreed(a, b) == ({"n.md": NOTE + "same\n"}, [])


def test_the_last_write_wins_the_same_lines_and_the_loser_is_listed(a, b):
    clash(a, b)
    assert agreed(a, b) == ({"n.md": NOTE.replace("two", "from b")}, [("n.md", "overlap")])
    lost, won = a.listed[0].versions
    assert (lost.node, won.node) == (a.identity.id, b.identity.id)
    assert "-from a\n+from b" in lost.diff


def test_an_edit_made_while_stopped_counts_from_when_it_was_saved(a, b):
    a.write("n.md", NOTE.replace("two", "earlier"))
    b.save("n.md", NOTE.replace("two", "later"))
    a.restart()
    assert "later" in agreed(a, b)[0]["n.md"]


def test_a_slow_clock_does_not_lose_an_edit_that_follows(a, b):
    b.skew = -(10**7)
    b.save("n.md", "rewritten\n")
    assert agreed(a, b) == ({"n.md": "rewritten\n"}, [])


def test_a_binary_file_goes_whole_to_the_last_writer(a, b):
    a.save("p.png", b"\0base\nx\n")
    meet(a, b)
    a.save("p.png", b"\0a\nx\n")
    b.save("p.png", b"\0base\nb\n")
    files, conflicts = agreed(a, b)
    assert (files["p.png"], conflicts) == ("\0base\nb\n", [("p.png", "overlap")])


@pytest.mark.parametrize("blank", ["", "# Today\n"])
def test_a_blank_daily_note_does_not_replace_the_written_one(a, b, blank):
    a.save("day.md", "# Today\nwritten\n")
    b.save("day.md", blank)
    assert agreed(a, b) == ({"n.md": NOTE, "day.md": "# Today\nwritten\n"}, [])


def test_both_created_with_one_opening(a, b):
    a.save("day.md", "# Today\nfrom a\n")
    b.save("day.md", "# Today\nfrom b\n")
    files, conflicts = agreed(a, b)
    assert (files["day.md"], conflicts) == (
        "# Today\nfrom a\nfrom b\n",
        [("day.md", "both-created")],
    )


def test_an_edit_outlives_a_deletion(a, b):
    a.append("n.md", "more\n")
    b.delete("n.md")
    assert agreed(a, b) == ({"n.md": NOTE + "more\n"}, [("n.md", "edit-delete")])
    resolve(a, "n.md", lambda versions: next(v for v in versions if not v.blob))
    assert agreed(a, b) == ({}, [])


def test_an_edit_follows_renames(a, b, c):
    meet(a, c)
    a.rename("n.md", "m.md").rename("m.md", "deep/k.md")
    a.save("n.md", "another note\n")
    b.append("n.md", "from b\n")
    c.append("n.md", "from c\n")
    meet(a, b)
    b.append("deep/k.md", "again\n")
    files, conflicts = agreed(a, b, c)
    assert (sorted(files), files["n.md"], conflicts) == (
        ["deep/k.md", "n.md"],
        "another note\n",
        [],
    )
    assert sorted(files["deep/k.md"].removeprefix(NOTE).splitlines()) == [
        "again",
        "from b",
        "from c",
    ]


def test_a_note_renamed_and_edited_in_one_go_is_still_followed(a, b):
    (a.folder / "n.md").rename(a.folder / "m.md")
    a.save("m.md", NOTE.replace("one", "ONE"))
    b.append("n.md", "more\n")
    assert agreed(a, b) == ({"m.md": NOTE.replace("one", "ONE") + "more\n"}, [])


def test_a_note_saved_under_a_new_inode_and_then_renamed_is_followed(a, b):
    a.write("m.md", NOTE + "a\n")
    a.delete("n.md")
    b.save("n.md", NOTE.replace("one", "ONE"))
    assert agreed(a, b) == ({"m.md": NOTE.replace("one", "ONE") + "a\n"}, [])


def test_a_rename_outlives_a_deletion(a, b):
    a.rename("n.md", "m.md")
    b.delete("n.md")
    assert agreed(a, b) == ({"m.md": NOTE}, [("m.md", "edit-delete")])
    resolve(b, "m.md")
    assert agreed(a.append("m.md", "more\n"), b) == ({"m.md": NOTE + "more\n"}, [])


def test_a_new_note_on_a_reused_inode_is_no_rename(a, b):
    (a.folder / "n.md").rename(a.folder / "other.md")
    a.save("other.md", "unrelated\n")
    b.append("n.md", "more\n")
    assert agreed(a, b)[0] == {"n.md": NOTE + "more\n", "other.md": "unrelated\n"}


def test_two_renames_keep_both(a, b):
    a.rename("n.md", "a.md")
    b.rename("n.md", "b.md")
    assert agreed(a, b) == ({"a.md": NOTE, "b.md": NOTE}, [("a.md", "path"), ("b.md", "path")])
    resolve(b, "a.md")
    assert agreed(a, b) == ({"a.md": NOTE, "b.md": NOTE}, [])


def test_the_same_rename_twice_is_one(a, b):
    a.rename("n.md", "m.md")
    b.rename("n.md", "m.md")
    assert agreed(a, b) == ({"m.md": NOTE}, [])


def test_a_file_steps_aside_for_a_folder(a, b):
    a.save("x", "the file\n")
    b.save("x/inner.md", "in the folder\n")
    files, [(aside, kind)] = agreed(a, b)
    assert (files, kind) == (
        {"n.md": NOTE, aside: "the file\n", "x/inner.md": "in the folder\n"},
        "path",
    )
    b.append(aside, "edited\n")
    resolve(b, aside)
    files, conflicts = agreed(a, b)
    assert (files[aside], conflicts) == ("the file\nedited\n", [])


def test_one_node_may_turn_a_file_into_a_folder_and_back(a, b):
    (a.folder / "n.md").unlink()
    a.save("n.md/inner.md", "inner\n")
    assert agreed(a, b) == ({"n.md/inner.md": "inner\n"}, [])
    (a.folder / "n.md/inner.md").unlink()
    (a.folder / "n.md").rmdir()
    a.save("n.md", "a file again\n")
    assert agreed(a, b) == ({"n.md": "a file again\n"}, [])


def test_a_file_in_the_folder_that_took_a_files_name_may_have_its_inode(a, b):
    (a.folder / "n.md").rename(a.folder / ".aside")
    (a.folder / ".aside").write_text("inner\n")
    (a.folder / "n.md").mkdir()
    (a.folder / ".aside").rename(a.folder / "n.md/inner.md")
    assert agreed(a.settle(), b) == ({"n.md/inner.md": "inner\n"}, [])


@pytest.mark.parametrize("size", [10, 3_000_000])
def test_a_file_may_take_the_name_of_the_folder_that_it_was_in(a, b, size):
    a.save("x/inner", text := "a" * size)
    (a.folder / "x/inner").rename(a.folder / ".aside")
    (a.folder / "x").rmdir()
    a.rename(".aside", "x")
    assert agreed(a, b) == ({"n.md": NOTE, "x": text}, [])


def test_names_equal_but_for_case_both_stay(a, b):
    a.save("Idea.md", "upper\n")
    b.save("idea.md", "lower\n")
    files, conflicts = agreed(a, b)
    assert (files["Idea.md"], files["idea.md"]) == ("upper\n", "lower\n")
    assert conflicts == [("Idea.md", "path"), ("idea.md", "path")]
    resolve(a, "Idea.md")
    assert agreed(a, b)[1] == []


def test_a_joiner_brings_new_notes_and_never_overwrites(a, b, c):
    a.save("old.md", "v1\n").save("old.md", "v2\n").save("gone.md", "gone\n").delete("gone.md")
    for path, text in {
        "n.md": "mine\n",
        "old.md": "v1\n",
        "gone.md": "gone\n",
        "new.md": "new\n",
    }.items():
        c.save(path, text)
    c.save("secret.md", "only in my past\n").delete("secret.md")
    c.join(a)
    assert agreed(a, b, c) == (
        {"n.md": NOTE, "old.md": "v2\n", "new.md": "new\n"},
        [("n.md", "join")],
    )
    assert b"only in my past" not in a.stored_bytes()
    assert "mine\n" in [version.text for version in a.listed[0].versions]
    a.append("n.md", "later\n")
    b.save("n.md", NOTE.replace("one", "ONE"))
    assert agreed(a, b, c)[0]["n.md"] == NOTE.replace("one", "ONE") + "later\n"


def test_a_conflict_stays_listed_through_edits_and_renames_until_resolved(a, b):
    clash(a, b)
    a.append("n.md", "more\n").rename("n.md", "m.md")
    assert agreed(a, b)[1] == [("m.md", "overlap")]
    a.append("m.md", "while b resolves\n")
    resolve(b, "m.md")
    assert agreed(a, b)[1] == []
    with pytest.raises(LoremeshError, match="no conflict"):
        resolve(a, "m.md")


def test_resolving_with_one_version(a, b):
    clash(a, b)
    resolve(b, "n.md", lambda versions: versions[0])
    assert agreed(a, b) == ({"n.md": NOTE.replace("two", "from a")}, [])


def test_resolving_with_both_texts(a, b):
    clash(a, b)
    resolve(a, "n.md", lambda versions: None)
    assert agreed(a, b) == ({"n.md": NOTE.replace("two", "from b\nfrom a")}, [])


def test_an_edit_that_is_held_but_not_yet_written_is_not_undone_by_a_save(a, b):
    a.append("n.md", "from a\n")
    b.receive(a)
    b.save("n.md", NOTE.replace("one", "ONE"))
    assert agreed(a, b) == ({"n.md": NOTE.replace("one", "ONE") + "from a\n"}, [])


def test_meeting_again_makes_no_commit(a, b):
    clash(a, b)
    before = a.commits
    for replica in (a, b):
        replica.wait(100).restart()
    meet(a, b)
    assert a.commits == b.commits == before
