"""What an author states in a commit, and what every node makes of it."""

from unittest.mock import patch

import pytest

from protocol.commits import Change, Derived, Record, Span, object_id, write_commit
from protocol.errors import PeerError
from protocol.signing import Identity
from tests.support.vaults import meet
from vault.exchange.send import Bundle
from vault.history.edits import Note
from vault.history.merges import Merges
from vault.merge import MissingBlob, notes
from vault.merge.replay import Replay
from vault.store.trees import EMPTY_TREE


def state(replica, changes, *texts):
    """Commit what `changes(author, note, *contents)` gives, and let the folder follow."""
    blobs = {object_id("blob", text.encode()): text.encode() for text in texts}
    contents = [(blob, len(data), replica.clock()) for blob, data in blobs.items()]
    author = replica.parts.author
    with replica.history.index.transaction():
        author.commit([changes(author, replica.history.notes.get, *contents)], blobs)
    return replica.settle()


def same(note):
    return note.blob, note.size, note.saved


def swap(author, note):
    one, two = note("1.md"), note("2.md")
    return [author.move(one, two, *same(one)), author.move(two, one, *same(two))]


def chain(author, note):
    one, two = note("1.md"), note("2.md")
    onward = author.move(two, note("3.md"), *same(two))
    return [onward, author.move(one, two, *same(one)), author.vacate(one)]


def overwrite(author, note):
    one = note("1.md")
    return [author.move(one, note("2.md"), *same(one)), author.vacate(one)]


def archive(author, note):
    one = note("1.md")
    return [author.move(one, note("3.md"), *same(one)), author.change(Note("1.md"), *same(one))]


ONE, TWO = "one\nb1\n", "two\nb2\n"


@pytest.mark.parametrize(
    ("changes", "files"),
    [
        (swap, {"1.md": TWO, "2.md": ONE}),
        (chain, {"2.md": ONE, "3.md": TWO}),
        (archive, {"1.md": "one\n", "2.md": TWO, "3.md": ONE}),
    ],
)
def test_an_edit_follows_its_note_through_stated_renames(a, b, changes, files):
    meet(a.save("1.md", "one\n").save("2.md", "two\n"), b)
    b.append("1.md", "b1\n").append("2.md", "b2\n")
    meet(state(a, changes), b)
    assert (a.files, b.files, a.conflicts) == (files, files, [])


def test_an_edit_to_a_note_that_another_replaced_stays_beside_it(a, b):
    meet(a.save("1.md", "one\n").save("2.md", "two\n"), b)
    b.append("1.md", "b1\n").append("2.md", "b2\n")
    meet(state(a, overwrite), b)
    [(aside, kind)] = a.conflicts
    assert (a.files, kind) == ({"2.md": ONE, aside: TWO}, "path")


@pytest.mark.parametrize("third", ["renamed", "created"])
def test_different_notes_that_are_given_one_name_stay_apart(a, b, c, third):
    texts = [f"# Day\n## Tasks\n{name}\n## Log\n" for name in "abc"]
    meet(a.save("a.md", texts[0]).save("b.md", texts[1]), b, c)
    a.rename("a.md", "day.md")
    b.rename("b.md", "day.md")
    c.save("day.md", texts[2]) if third == "created" else c.save("c.md", texts[2]).rename(
        "c.md", "day.md"
    )
    meet(a, b, c)
    assert sorted(a.files.values()) == texts
    assert a.conflicts == [(path, "path") for path in sorted(a.files) if path != "day.md"]
    assert third == "renamed" or a.files["day.md"] == texts[2]
    aside = a.conflicts[0][0]
    a.vault.resolve(aside, None)
    meet(a.settle(), b.append("day.md", "more\n"), c)
    assert (len(a.files), len(a.conflicts)) == (3, 1)


def test_a_note_that_was_replaced_can_still_be_moved(a, b):
    meet(a.save("1.md", "one\n").save("2.md", "two\n"), b)
    b.append("1.md", "b1\n").append("2.md", "b2\n")
    two = a.history.notes.get("2.md")
    state(a, overwrite)
    meet(state(a, lambda author, note: [author.move(two, note("1.md"), *same(two))]), b)
    assert (b.files, b.conflicts) == ({"1.md": TWO, "2.md": ONE}, [])


def test_a_new_note_that_a_restored_node_commits_again_is_the_same_note(a, b, c):
    c.parts.author._identity = a.identity  # a, as its backup was
    a.save("new.md", "title\n1\n2\n").rename("new.md", "named.md")
    meet(a, b, c.save("new.md", "title\n1\n3\n"))
    assert (b.files, b.conflicts) == ({"named.md": "title\n1\n2\n3\n"}, [])


def test_a_stale_save_keeps_both_and_is_listed_once_until_resolved(a, b):
    meet(a.save("n.md", "log\n"), b)
    base, buffer = a.history.notes.get("n.md"), "log\n"
    for number in range(2):
        meet(b.append("n.md", f"b{number}\n"), a)
        buffer += f"a{number}\n"

        def stale(author, note, content, base=base):
            return [author.stale(author.change(base, *content), note("n.md"))]

        state(a, stale, buffer)
        base = a.history.versions.latest("n.md", 1)[0].as_note
    meet(a, b.append("n.md", "later\n"))
    assert sorted(b.files["n.md"].split()) == ["a0", "a1", "b0", "b1", "later", "log"]
    assert b.conflicts == [("n.md", "stale-save")]
    b.vault.resolve("n.md", lambda versions: [v for v in versions if v.node == a.identity.id][-1])
    meet(b.settle(), a)
    assert (a.files["n.md"], a.conflicts) == (buffer + "later\n", [])
    assert a.vault.log("n.md", 1)[0].changes[0].action == "resolved"


def test_a_conflict_names_its_lines_even_after_later_saves(a, b):
    def named(replica):
        [conflict] = replica.listed
        return [(c.line, [side.lines for side in c.sides]) for c in conflict.clashes]

    meet(a.save("n.md", "one\ntwo\nthree\n"), b)
    meet(a.save("n.md", "ONE\nfrom a\nthree\n"), b.save("n.md", "one\nfrom b\nthree\n"))
    assert named(a) == [(2, [["from a"], ["from b"]])]
    meet(a.append("n.md", "more\n").append("n.md", "again\n"), b)
    assert named(b) == [(2, [["from a"], ["from b"]])]


def test_a_clock_far_ahead_does_not_decide_later_contests(a, b):
    a.skew = 10**9
    meet(a.save("n.md", "start\n"), b)
    a.skew = 0
    for text in ("first\n", "second\n", "third\n"):
        a.save("n.md", text).append("n.md", f"{text}?\n").save("n.md", f"{text.strip()}!\n")
    meet(a, b.save("n.md", "last\n"))
    assert a.files == {"n.md": "last\n"}


class Sender:
    """Writes commits as another release might."""

    def __init__(self, replica):
        self.identity, self.replica, self.time = Identity(), replica, replica.clock()

    def commit(self, after, text, *parents, version=1, derived=(), path="n.md"):
        self.time += 1
        blob, refs = object_id("blob", text.encode()), tuple((p.id, path) for p in parents)
        change = Change(path, blob, len(text), self.time, refs)
        base = after.tree if after else EMPTY_TREE
        tree = self.replica.history.trees.apply(base, [(path, blob)], {})
        record = Record(version, self.time, (change,), "old", derived)
        commit = write_commit(tree, [after.id] if after else [], record, "Save", self.identity)
        self.replica.vault.take_bundle(Bundle([commit.raw], [text.encode()]), lambda node: True)
        return commit


def test_an_edits_parents_must_be_in_its_commits_ancestry(a):
    sender = Sender(a)
    root = sender.commit(None, "root\n")
    left = sender.commit(root, "left\n", root)
    staged = dict(a.history.objects.staged)
    with pytest.raises(PeerError, match="its commit's history"):
        sender.commit(root, "right\n", left)
    assert (a.history.objects.staged, a.settle().files) == (staged, {"n.md": "left\n"})


def test_operations_for_old_edits_are_published_and_the_lowest_commits_count(a, b):
    sender = Sender(a)
    root = sender.commit(None, "we meet Monday at ten\n")
    left = sender.commit(root, "we meet Friday at ten\n", root)
    sender.commit(root, "we meet Monday at two\n", root)
    assert a.settle().files == {"n.md": "we meet Friday at two\n"}
    a.save("other.md", "anything\n")
    with patch.object(Merges, "derived", pytest.fail):
        assert b.pull(a).files == a.files
    published = a.vault.log("", 1)[0].commit
    as_new_line = (Derived((left.id, "n.md"), (Span("new", 1),)),)
    for number in range(1000):
        rival = sender.commit(None, "x", version=2, derived=as_new_line, path=f"{number}.md")
        assert (a.settle().files["n.md"] == b.files["n.md"]) == (rival.id > published)
        if rival.id < published:
            break
    meet(a, b)


@pytest.mark.parametrize("trouble", [MissingBlob, ZeroDivisionError])
def test_a_merge_that_cannot_be_done_holds_up_only_its_note(a, b, trouble):
    meet(a.save("n.md", "log\n"), b)
    b.append("n.md", "b\n").save("other.md", "new\n")
    with patch.object(notes, "merge", side_effect=trouble):
        a.append("n.md", "a\n").pull(b).append("n.md", "a2\n").restart()
        assert a.files == {"n.md": "log\na\na2\n", "other.md": "new\n"}
        assert list(a.vault.summary().unmerged) == ["n.md"] * (trouble is not MissingBlob)
    with a.history.index.transaction():
        a.history.heads.retry()
    meet(a.settle(), b)
    assert (a.files["n.md"], a.history.notes.waiting()) == ("log\nb\na\na2\n", {})


def statements(replicas, work):
    counted = []
    for replica in replicas:
        replica.history.index._connection.set_trace_callback(counted.append)
    work()
    return len(counted)


def test_saves_that_keep_crossing_cost_no_more_late_than_early(a, b, c):
    def cross(turn):
        for replica in (a, b, c):
            replica.append("n.md", f"{replica.name}{turn}\n")
        for replica, other in ((a, b), (a, c), (b, a), (c, a)):
            replica.pull(other)

    meet(a.save("n.md", "log\n"), b, c)
    costs = [statements((a, b, c), lambda turn=turn: cross(turn)) for turn in range(18)]
    assert min(costs[-3:]) <= min(costs[3:6]) * 1.03
    assert len(set(c.files["n.md"].split())) == 55


def test_a_save_costs_no_more_after_many_versions(a):
    def steps():
        counted = []
        a.history.index._connection.set_progress_handler(lambda: counted.append(1), 10)
        state(a, lambda author, note, new: [author.change(note("n.md"), *new)], next(texts))
        return len(counted)

    texts = (f"version {number}\n" for number in range(1000))
    early = min([steps() for _ in range(10)][2:])
    with a.history.index.transaction():
        for _ in range(300):
            blob = object_id("blob", data := next(texts).encode())
            change = a.parts.author.change(a.history.notes.get("n.md"), blob, len(data))
            a.parts.author.commit([[change]], {blob: data})
    assert min(steps() for _ in range(10)) <= early * 1.1


def test_a_large_log_that_both_appended_to_often_is_replayed_once(a, b):
    log = "an ordinary entry in a long log\n" * 70_000
    meet(a.save("log.txt", log), b)
    for number in range(8):
        a.append("log.txt", f"a{number}\n")
        b.append("log.txt", f"b{number}\n")
    with patch.object(Replay, "_play", autospec=True, side_effect=Replay._play) as play:
        a.pull(b)
    added = a.files["log.txt"].removeprefix(log).split()
    assert (added, a.conflicts) == ([f"{n}{i}" for n in "ab" for i in range(8)], [])
    assert play.call_count == 17


def test_a_bridge_does_not_bring_back_a_note_that_was_deleted_meanwhile(a, b):
    meet(a.save("n.md", "start\n").save("other.md", "x\n"), b)
    meet(a.append("n.md", "from a\n"), b.append("n.md", "from b\n"))
    note, author = a.history.notes.get("n.md"), a.parts.author
    with a.parts.index.transaction():
        author.commit([[author.change(note, note.blob, note.size, note.saved, "upgrade")]], {})
    meet(a.settle(), b.delete("n.md"))
    assert (a.files, b.files, a.conflicts) == ({"other.md": "x\n"}, a.files, [])
