"""Reading what each version changed, and going back by a restore or an undo."""

import time

import pytest

from protocol.errors import LoremeshError
from tests.support.vaults import meet
from vault.history.moments import BEFORE
from vault.store.index import remove_index
from vault.vault import MissingBytesError

LONG = "".join(f"line {number} of the note\n" for number in range(200))


def head(replica, path=""):
    return replica.vault.log(path, 1)[0].commit


def undo(replica, commit, path=""):
    done = replica.vault.carry_out(replica.vault.archive.undoing(commit, path), None)
    replica.settle()
    return done


def restore(replica, path, moment):
    replica.vault.restore(path, moment)
    return replica.settle().files


def versions(replica, path, at=None, limit=50):
    return replica.vault.archive.versions(path, at, limit, 3)


def actions(replica, path):
    return [(v.changes[0].action, v.changes[0].path) for v in versions(replica, path).versions]


def text_at(replica, path, at):
    return replica.vault.read(replica.vault.version_at(path, at).blob).decode()


def test_a_version_is_compared_with_what_it_was_made_from(a):
    commit = head(a.save("n.md", LONG).save("n.md", text := LONG.replace("line 100", "row 100")))
    a.save("n.md", text.replace("line 5 ", "later ")).rename("n.md", "m.md")
    [change] = a.vault.archive.diff("m.md", commit[:7], 10, 3).changes
    assert [row for row in change.rows if row.sign != " "] == [
        ("…", 97, []),
        ("-", 101, ["", "line", " 100 of the note"]),
        ("+", 101, ["", "row", " 100 of the note"]),
        ("…", 96, []),
    ]


def test_a_save_on_a_merge_shows_only_its_own_change(a, b):
    meet(a.save("n.md", LONG), b)
    meet(a.append("n.md", "from a\n"), b.save("n.md", "from b\n" + LONG))
    [change] = a.append("n.md", "own\n").vault.archive.diff("", None, 10, None).changes
    assert (change.added, change.removed, change.diff[-4:]) == (1, 0, "+own")


def test_the_log_since_a_commit_has_what_came_late(a, b):
    b.save("early.md", "made first\n")
    since = head(a.save("n.md", "one\n"))
    meet(a.save("later.md", "two\n"), b)
    log = a.vault.archive.log("", 50, since, 50)
    assert [entry.changes[0].path for entry in log.commits] == ["later.md", "early.md"]


def test_every_text_that_stood_is_a_version(a, b):
    meet(a.save("n.md", LONG), b)
    stood = [LONG, a.append("n.md", "from a\n").files["n.md"]]
    for number in range(3):  # nobody saves on the first two of these merges
        b.save("n.md", f"from b, {number}\n" + b.files["n.md"])
        stood.append(a.pull(b).files["n.md"])
    restore(a, "n.md", a.vault.log("n.md", 50)[-1].commit)
    named = {text_at(a, "n.md", v.commit): v.commit for v in versions(a, "n.md").versions}
    for text in stood:
        assert restore(a, "n.md", named[text]) == {"n.md": text}
    meet(a, b)
    b.restart(lambda: remove_index(b.places.index))
    assert stood[-1] in [text_at(b, "n.md", v.commit) for v in versions(b, "n.md").versions]


def test_a_deletion_of_many_is_undone_in_one_step(a, b):
    for number in range(60):
        a.write(f"many/{number}.md", f"note {number}\n")
    before = a.save("other.md", "one\n").files
    a.delete(*(f"many/{number}.md" for number in range(60))).vault.release(None)
    commit = head(a.settle())
    meet(a.save("other.md", "two\n").save("many/7.md", "another note\n"), b)
    done = undo(b, commit)
    assert (len(done.steps), done.left) == (59, ["many/7.md"])
    assert b.files == before | {"other.md": "two\n", "many/7.md": "another note\n"}
    assert {change.action for change in b.vault.log("", 1)[0].changes} == {"restored"}
    assert undo(b, commit).steps == []


def test_an_undo_keeps_later_edits_and_follows_a_rename(a):
    commit = head(a.save("n.md", LONG).save("n.md", text := LONG.replace("line 100", "row 100")))
    a.save("n.md", "top\n" + text).rename("n.md", "m.md")
    undo(a, commit)
    assert a.files == {"m.md": "top\n" + LONG}


def test_an_undo_leaves_a_note_whose_lines_were_edited_since(a):
    created = head(a.save("n.md", "one\n"))
    edited = head(a.save("n.md", "one two\n"))
    a.save("n.md", "one two three\n")
    assert [undo(a, commit).left for commit in (created, edited)] == [["n.md"]] * 2
    assert a.files == {"n.md": "one two three\n"}


@pytest.mark.parametrize("by", ["undo", "restore"])
def test_going_back_on_a_rename_is_a_rename(a, b, by):
    meet(a.save("d/n.md", LONG), b)
    commit = head(a.rename("d/n.md", "d/m.md"))
    undo(a, commit) if by == "undo" else restore(a, "d", commit + BEFORE)
    meet(a, b.append("d/n.md", "meanwhile\n"))
    assert (a.files, a.conflicts) == ({"d/n.md": LONG + "meanwhile\n"}, [])


def test_undoing_a_rename_over_a_note_brings_both_back(a):
    before = a.save("n.md", LONG).save("m.md", "overwritten\n").files
    undo(a, head(a.rename("n.md", "m.md")))
    assert a.files == before


def test_a_version_that_is_gone_is_listed_but_not_made_current(a):
    first = head(a.save("n.pdf", LONG * 40))
    second = head(a.save("n.pdf", LONG * 41))
    a.vault.free(a.vault.prune(time.time() + 1, {}, dry_run=False))
    found = versions(a, "n.pdf", first)
    assert (found.total, bool(found.change.lacking), found.effect.size) == (2, True, len(LONG) * 40)
    for go_back in (lambda: restore(a, "n.pdf", first), lambda: undo(a, second)):
        with pytest.raises(MissingBytesError):
            go_back()
    assert head(a) == second


def test_a_file_and_a_folder_never_replace_each_other(a):
    file = head(a.save("Ideas", "a file\n"))
    folder = head(a.delete("Ideas").save("Ideas/one.md", "in the folder\n"))
    files = restore(a, "Ideas", file)
    [beside] = files.keys() - {"Ideas/one.md"}
    assert files == {"Ideas/one.md": "in the folder\n", beside: "a file\n"}
    a.delete(beside, "Ideas/one.md")
    (a.folder / "Ideas").rmdir()
    a.save("Ideas", "a file\n")
    assert (restore(a, "Ideas", folder), a.conflicts) == (files, [])
    undo(a, head(a))
    assert a.files == {"Ideas": "a file\n"}


def test_a_file_that_once_stood_beside_a_folder_can_be_restored(a, b):
    meet(a.save("x", "the file\n"), b.save("x/inner.md", "in the folder\n"))
    [(beside, _)], moment = a.conflicts, time.time()
    assert restore(a.delete(beside), beside, moment)[beside] == "the file\n"


def test_a_new_note_does_not_inherit_the_history_of_its_name(a):
    first = head(a.save("Untitled.md", LONG))
    a.rename("Untitled.md", "Plan.md")
    assert versions(a, "Untitled.md").path == "Plan.md"
    [found] = a.vault.archive.by_name("untitled", 10).paths
    assert (found.deleted, found.renamed_to) == (False, "Plan.md")
    second = head(a.save("Untitled.md", "second\n"))
    a.delete("Untitled.md").save("Untitled.md", "a third, quite unlike it\n")
    assert actions(a, "Untitled.md") == [("created", "Untitled.md")]
    assert (len(a.vault.log("Untitled.md", 10)), versions(a, "Untitled.md").earlier) == (1, second)
    assert actions(a, "Plan.md") == [("renamed", "Plan.md"), ("created", "Untitled.md")]
    assert versions(a, "Untitled.md", first).path == "Plan.md"
    assert text_at(a, "Plan.md", first) == LONG


def test_a_restored_note_keeps_its_history_and_can_be_deleted_again(a):
    first = head(a.save("n.md", "one\n").save("other.md", "x\n"), "n.md")
    restore(a.delete("n.md"), "n.md", first)
    assert [action for action, _ in actions(a, "n.md")] == ["restored", "deleted", "created"]
    assert versions(a, "n.md", first).total == 3
    assert restore(a, "n.md", head(a) + BEFORE) == {"other.md": "x\n"}


def test_a_held_or_missing_file_is_not_said_to_be_in_the_vault(a, b):
    meet(a.save("n.md", "start\n"), b)
    meet(a.save("n.md", "ours\n"), b.save("n.md", "theirs\n"))

    def said():
        return versions(a, "n.md").presence, [v.stands for v in a.listed[0].versions]

    assert said() == ("here", [False, True])
    a.keep_private(private := "a thought that is for this machine alone, and quite long\n")
    a.save("n.md", private)
    assert said() == ("held", [False, False])
    b.save("m.md", "one\n")
    (b.folder / "m.md").unlink()
    assert versions(b, "m.md").presence == "missing"


def test_the_version_named_is_listed_however_old(a):
    first = head(a.save("n.md", "one\n"))
    for number in range(4):
        a.append("n.md", f"{number}\n")
    found = versions(a, "n.md", first[:7], limit=2)
    assert found.chosen == found.versions[-1].commit == first
    with pytest.raises(LoremeshError, match="has no version"):
        versions(a, "n.md", head(a.save("other.md", "x\n")))


@pytest.mark.parametrize("query", ["cafe", "CAFÉ", "cafe\u0301", "strasse", "lodz"])
def test_search_ignores_case_and_accents(a, query):
    words = "Café Straße Łódź"
    a.save(f"{words}.md", "x\n").save("gone.md", f"# Trip\nto {words}\n").delete("gone.md")
    archive = a.vault.archive
    assert [found.path for found in archive.by_name(query, 10).paths] == [f"{words}.md"]
    [found], count = archive.by_text(query, [path for path, _ in a.vault.paths()])
    assert (found.path, found.deleted, found.snippet, count) == ("gone.md", True, f"to {words}", 2)
