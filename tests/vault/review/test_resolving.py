"""Resolving takes a side of each clash, and leaves the rest of the note alone."""

import json

import pytest

from protocol.errors import LoremeshError
from tests.support.vaults import meet
from vault.review.resolve import Keep

LIST = "---\nstatus: new\nprice: 10\n---\n# Trip\nLeave on Monday\n\n- tent\n- stove\n\nAsk Kim\n"


def of(replica):
    return lambda versions: [v for v in versions if v.node == replica.identity.id][-1]


def both(versions):
    return None


def resolved(replica, keep, path="n.md", **how):
    replica.vault.resolve(path, keep, **how)
    assert replica.settle().conflicts == []
    return replica.files.get(path)


def fork(a, b, start, ours, theirs, path="n.md"):
    meet(a.save(path, start), b)
    meet(a.save(path, ours), b.save(path, theirs))


def clashes(replica, path="n.md"):
    return replica.vault.archive.review(path, Keep(), None).clashes


def edited(text, **changes):
    for old, new in changes.items():
        text = text.replace(old, new)
    return text


@pytest.fixture
def merged(a, b):
    """They clash on the day. Also, a changes the price and drops an item, and b asks another."""
    ours = edited(LIST, Monday="Tuesday").replace("10", "12").replace("- stove\n", "")
    fork(a, b, LIST, ours, edited(LIST, Monday="Friday", Kim="Lee"))
    return edited(ours, Tuesday="Friday", Kim="Lee")


def test_keeping_both_doubles_only_the_clash(a, merged):
    assert resolved(a, both) == merged.replace("Friday\n", "Friday\nLeave on Tuesday\n")


@pytest.mark.parametrize("keeper", ["a", "b"])
def test_keeping_a_node_keeps_clean_and_later_edits(a, b, merged, keeper):
    meet(a.append("n.md", "from a\n"), b.save("n.md", merged.replace("# Trip", "# Trip\nfrom b")))
    now = a.files["n.md"]
    wanted = now.replace("Friday", "Tuesday") if keeper == "a" else now
    assert resolved(b, of(a if keeper == "a" else b)) == wanted


def test_whole_takes_all_that_the_node_had_saved(a, b):
    meet(a.save("n.md", LIST), b)
    own = a.save("n.md", edited(LIST, Monday="Tuesday")).append("n.md", "more\n").files["n.md"]
    meet(a, b.save("n.md", edited(LIST, Monday="Friday", Kim="Lee")))
    assert resolved(b, of(a), whole=True) == own


def test_a_clash_is_followed_through_a_move_an_edit_and_a_rename(a, b, merged):
    later = merged.replace("Leave on Friday\n", "") + "Leave on Friday\n"
    b.save("n.md", later).save("n.md", later := later.replace("Leave", "Depart"))
    meet(a, b.rename("n.md", "m.md"))
    assert resolved(a, of(a), "m.md") == later.replace("Friday", "Tuesday")


def test_a_clash_is_followed_through_a_deletion_that_was_undone(a, b, merged):
    b.save("n.md", later := merged.replace("# Trip\n", "# Trip\nPack early\n"))
    meet(a, b)
    a.delete("n.md")
    a.vault.carry_out(a.vault.archive.undoing(a.vault.log("", 1)[0].commit, ""), None)
    meet(a.settle(), b)
    assert resolved(a, of(a)) == later.replace("Friday", "Tuesday")


def test_each_clash_has_its_own_choice_and_marks_its_words(a, b):
    ours, theirs = (edited(LIST, Monday=d, Kim=n) for d, n in [("Tuesday", "Al"), ("Friday", "Bo")])
    fork(a, b, LIST, ours, theirs)
    day, name = clashes(a)
    assert [side.parts for side in day.sides] == [
        [["Leave on ", d, ""]] for d in ("Tuesday", "Friday")
    ]
    assert (day.line, name.line, day.above[-1].parts) == (6, 11, ["# Trip"])
    preview = a.vault.archive.review("n.md", Keep(choices=[0, None]), None)
    assert "-Leave on Friday\n+Leave on Tuesday" in preview.result.diff
    a.append("n.md", "an edit elsewhere does not outdate the choices\n")
    now = a.files["n.md"]
    assert resolved(a, None, choices=[0, 1], seen=preview.seen) == edited(now, Friday="Tuesday")


def test_choices_for_clashes_that_have_changed_are_refused(a, merged):
    seen = a.vault.archive.review("n.md", Keep(), None).seen
    a.save("n.md", edited(merged, Friday="Sunday"))
    with pytest.raises(LoremeshError, match="has changed"):
        a.vault.resolve("n.md", None, choices=[0], seen=seen)
    for choices in ([], [2], [-1], [0, 0]):
        with pytest.raises(LoremeshError, match="do not fit"):
            a.vault.resolve("n.md", None, choices=choices)


def test_both_values_of_a_key_leave_one_key(a, b):
    fork(a, b, LIST, edited(LIST, new="done"), edited(LIST, new="late"))
    assert resolved(a, both) == LIST.replace("status: new", "status: late\n# status: done")


def test_a_key_that_was_deleted_and_set_again_is_not_doubled(a, b):
    fork(a, b, LIST, edited(LIST, new="done"), gone := LIST.replace("status: new\n", ""))
    a.save("n.md", gone.replace("price: 10\n", "price: 10\nstatus: again\n"))
    assert resolved(a, of(a)) == gone.replace("price: 10\n", "price: 10\nstatus: done\n")


def test_a_text_put_back_by_hand_is_not_doubled(a, merged):
    a.save("n.md", by_hand := merged.replace("# Trip\n", "# Trip\nLeave on Tuesday\n"))
    assert resolved(a, both) == by_hand


@pytest.mark.parametrize("form", ["{}", "\ufeff{}", "{}\r\n"])
def test_line_endings_and_the_bom_stay(a, b, form):
    def text(*lines):
        return form.format("\r\n".join(["caf\u00e9", *lines]))

    fork(a, b, text("one"), text("ours"), text("theirs"))
    assert resolved(a, both) == text("theirs", "ours")


def test_a_line_keeps_its_ending_among_others(a, b):
    fork(a, b, *(f"top\n{word}\r\nend\n" for word in ("one", "ours", "theirs")))
    assert resolved(a, of(a)) == "top\nours\r\nend\n"


def test_three_sides(a, b, c):
    meet(a.save("n.md", LIST), b, c)
    meet(*(r.save("n.md", edited(LIST, Monday=f"{r.name}-day")) for r in (a, b, c)))
    [clash] = clashes(a)
    assert len(clash.sides) == 3
    assert resolved(c, of(b)) == edited(LIST, Monday="b-day")


def test_a_settled_clash_does_not_come_back_with_the_next(a, b, merged):
    now = resolved(a, None)
    fork(a, b, now, edited(now, Lee="Al"), edited(now, Lee="Bo"))
    assert resolved(a, of(a)) == edited(now, Lee="Al")


@pytest.mark.parametrize(
    ("start", "ours", "theirs"),
    [
        ("## Yes|- tea|## No|- nuts|", "## Yes|- tea|", "## Yes|- tea|## No|- nuts|- fish|"),
        ("top|```|one|```|end|", "top|end|", "top|```|one|two|```|end|"),
        ("a|b|c|z|", "a|u|z|", "a|p|q|r|z|"),
    ],
)
def test_a_heading_a_fence_or_a_tail_goes_with_its_clash(a, b, start, ours, theirs):
    fork(a, b, *(text.replace("|", "\n") for text in (start, ours, theirs)))
    assert resolved(a, of(a)) == ours.replace("|", "\n")


def test_json_is_resolved_by_key(a, b):
    def canvas(text, x, y):
        return json.dumps({"nodes": [{"id": "1", "text": text, "x": x, "y": y}]}, indent=2)

    fork(a, b, canvas("", 0, 0), canvas("a", 1, 0), canvas("b", 0, 2), "n.canvas")
    with pytest.raises(LoremeshError, match="keep one"):
        a.vault.resolve("n.canvas", both)
    assert resolved(a, of(a), "n.canvas") == canvas("a", 1, 2)


def test_a_whole_file_that_won_keeps_its_later_edit(a, b):
    fork(a, b, "x: 0\n", "x: 1\n", "x: 2\n", "n.yaml")
    [clash] = clashes(b.append("n.yaml", "y: 3\n"), "n.yaml")
    assert [side.lines for side in clash.sides] == [["x: 1"], ["x: 2", "y: 3"]]
    assert resolved(b, of(b), "n.yaml") == "x: 2\ny: 3\n"


@pytest.mark.parametrize(
    ("keep", "wanted"),
    [("a", "---\nby: a\n---\nours\n"), ("b", "theirs\n"), ("", "---\nby: a\n---\ntheirs\nours\n")],
)
def test_notes_that_were_created_apart(a, b, keep, wanted):
    meet(a.save("n.md", "---\nby: a\n---\nours\n"), b.save("n.md", "theirs\n"))
    assert resolved(a, {"a": of(a), "b": of(b), "": both}[keep]) == wanted


def test_a_joiners_version_is_taken_where_it_differed(a, b):
    a.save("n.md", LIST)
    b.save("n.md", mine := edited(LIST, Monday="Friday")).join(a)
    meet(a, b)
    assert resolved(a.append("n.md", "later\n"), of(b)) == mine + "later\n"


@pytest.mark.parametrize("asked_at", ["a.md", "b.md"])
def test_choosing_a_name_leaves_one_file_with_both_nodes_edits(a, b, asked_at):
    meet(a.save("n.md", LIST), b)
    a.rename("n.md", "a.md").save("a.md", edited(LIST, Monday="Tuesday"))
    meet(a, b.rename("n.md", "b.md").save("b.md", edited(LIST, Monday="Friday", Kim="Lee")))
    before = a.files
    commit = b.vault.resolve(asked_at, of(a)).commit
    meet(a, b.settle())
    assert (a.files, a.conflicts) == ({"a.md": edited(LIST, Monday="Tuesday", Kim="Lee")}, [])
    assert a.vault.log("a.md", 10)[-1].changes[0].path == "n.md"
    a.vault.carry_out(a.vault.archive.undoing(commit, ""), None)
    assert a.settle().files == before


def in_conflict(kind, a, b):
    if kind in ("overlap", "edited on"):
        fork(a, b, LIST, edited(LIST, Monday="Tuesday"), edited(LIST, Monday="Friday"))
        return meet(a.append("n.md", "on\n"), b) if kind == "edited on" else None
    meet(a.save("n.md", LIST), b)
    if kind == "stale-save":
        meet(a, b.append("n.md", "Bring the map as well\n"))
        return meet(a.save("n.md", edited(LIST, Monday="Tuesday")), b)
    if kind == "path":
        return meet(a.rename("n.md", "a.md"), b.rename("n.md", "b.md"))
    return meet(a.delete("n.md"), b.append("n.md", "more\n"))


@pytest.mark.parametrize("keeps", ["a", "what stands"])
@pytest.mark.parametrize("kind", ["overlap", "edited on", "stale-save", "edit-delete", "path"])
def test_an_undone_resolution_is_listed_again(a, b, kind, keeps):
    in_conflict(kind, a, b)
    path = a.conflicts[0][0]

    def standing():
        sides = [[side.lines for side in clash.sides] for clash in clashes(a, path)]
        return a.files, a.conflicts[0], sides

    before, results = standing(), []
    for _ in range(2):
        commit = a.vault.resolve(path, of(a) if keeps == "a" else None).commit
        meet(a.settle(), b)
        results.append((a.files, a.conflicts))
        b.vault.carry_out(b.vault.archive.undoing(commit, ""), None)
        meet(b.settle(), a)
        assert standing() == before
        assert a.vault.archive.undoing(commit, "").steps == []
    assert results[0] == results[1] and results[0][1] == []


def test_a_name_that_was_deleted_since_can_still_be_chosen(a, b):
    meet(a.save("n.md", LIST), b)
    meet(a.rename("n.md", "a.md"), b.rename("n.md", "b.md"))
    resolved(a.delete("a.md").append("b.md", "later\n"), of(a), "a.md")
    assert a.files == {"a.md": LIST + "later\n"}


def test_choosing_between_names_that_differ_in_case(a, b):
    meet(a.save("Idea.md", "upper\n"), b.save("idea.md", "lower\n"))
    resolved(a, of(b), "Idea.md")
    assert a.files == {"idea.md": "lower\n"}


def test_the_lines_that_a_stale_save_lacked_are_removed_after_all(a, b):
    meet(a.save("n.md", LIST), b)
    meet(a, b.append("n.md", "Bring the map as well\n"))
    meet(a.save("n.md", saved := edited(LIST, Monday="Tuesday")), b)
    assert (a.conflicts, "map" in a.files["n.md"]) == ([("n.md", "stale-save")], True)
    b.save("n.md", edited(b.files["n.md"], tent="tarp"))
    assert b.vault.archive.review("n.md", Keep(both), None).steps == []
    assert resolved(b, of(a)) == edited(saved, tent="tarp")


def test_the_lines_that_a_standing_save_lacked_are_brought_back(a, b):
    meet(a.save("n.md", "# Inbox\n- old task\n- kept task\n"), b)
    meet(a, b.append("n.md", "- call the plumber\n"))
    meet(a.save("n.md", "# Inbox\n- kept task\n"), b)
    assert (a.conflicts, "plumber" in a.files["n.md"]) == ([("n.md", "stale-save")], False)
    assert resolved(a, both) == "# Inbox\n- kept task\n- call the plumber\n"
