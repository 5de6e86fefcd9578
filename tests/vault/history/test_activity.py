"""What the members did lately, as history tells it."""

from tests.support.vaults import meet


def told(node, limit=100):
    return [(entry.action, entry.path, entry.saves) for entry in node.vault.activity(limit)]


def test_edits_that_came_late_are_all_there_at_their_own_times(a, b):
    a.save("mine.md", "now\n")
    for n in range(30):
        b.skew = (n - 30) * 600
        b.save(f"{n}.md", f"{n}\n")
    meet(a, b)
    entries = a.vault.activity(100)
    assert [entry.path for entry in entries] == ["mine.md", *(f"{29 - n}.md" for n in range(30))]
    assert [round((entries[0].time - entry.time) / 600) for entry in entries] == list(range(31))
    assert a.restart().vault.activity(100) == b.vault.activity(100) == entries


def test_a_save_from_while_the_node_was_off_has_its_own_time_and_a_copy_has_not(a):
    a.save("first.md", "one\n")
    a.skew = 3600
    a.write("while off.md", "two\n")
    a.skew = 7200
    a.put_back("copied.md", "from long ago\n")
    copied, off, first = a.vault.activity(3)
    assert (copied.path, round(copied.time - first.time, -2)) == ("copied.md", 7200)
    assert (off.path, round(off.time - first.time, -2)) == ("while off.md", 3600)


def test_a_run_of_saves_is_one_entry_until_a_pause(a):
    a.save("other.md", "one\n")
    for n in range(40):
        a.append("typing.md", f"word {n}\n")
        assert told(a, 2) == [("created", "typing.md", n + 1), ("created", "other.md", 1)]
    a.skew = 3600
    a.append("typing.md", "later\n")
    assert told(a, 2) == [("edited", "typing.md", 1), ("created", "typing.md", 40)]


def test_renames_deletions_restores_and_imports_are_told_once_each(a):
    a.save("old.md", "text\n").rename("old.md", "new.md").delete("new.md")
    a.vault.restore("new.md", a.vault.activity(1)[0].commit + "~")
    assert [action for action, _, _ in told(a.settle())] == [
        "restored",
        "deleted",
        "renamed",
        "created",
    ]
    for n in range(80):
        a.write(f"import/{n}.md", f"{n}\n")
    latest, before = a.settle().vault.activity(2)
    assert (latest.more, before.action) == (79, "restored")
