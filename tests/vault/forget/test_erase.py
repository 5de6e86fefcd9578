"""After an erasure the text is in no file or git object of any home, and nothing else is lost."""

import random
import shutil
import subprocess
import threading

import pytest

from protocol.commits import object_id
from tests.support.needs import need
from tests.support.nodes import wait_for
from tests.support.vaults import meet
from vault.forget import eraser
from vault.forget.search import Search, without
from vault.history import commits
from vault.store.git import Store
from vault.store.index import remove_index
from vault.vault import MissingBytesError

SECRET = b"tulip-7-kettle"
LINE = f"the door code is {SECRET.decode()}\n"
PLAN = "# Plan\n\none\n\ntwo\n\nthree\n"
LONG_LOG = "a line of the log\n" * 120_000  # too long to merge by line
REPLACED_FILES_GO = 61  # seconds, where the system cannot tell who has one open


def blob(text):
    return object_id("blob", text.encode())


def erase(replica, text=SECRET, path=""):
    erasure = replica.erase(text, path)
    assert erasure.commit
    replica.settle()
    return erasure


def leak(a, *others, path="n.md", text=PLAN):
    """A note gains the secret, and every node has it. Then `a` alone takes it out."""
    meet(a.save(path, text).save(path, text + LINE), *others)
    a.save(path, text + "gone now\n")


def assert_erased(*replicas):
    for _ in range(2):
        meet(*replicas)
    for replica in replicas:
        assert replica.wait(REPLACED_FILES_GO).traces_of(SECRET) == []
        assert replica.identity.id in replica.vault.erased_on()
        assert (replica.files, replica.vault.count_awaited()) == (replicas[0].files, 0)
        assert replica.vault.damage() is None


def test_every_version_with_the_text_goes_and_no_other(a, b, replica):
    need("ssh-keygen")
    log = "".join(f"line {number}\n" for number in range(20_000))
    a.save("deleted.md", LINE * 2).delete("deleted.md")
    leak(a, b, path="log.txt", text=log)
    leak(a, b)
    a.save("n.md", PLAN + LINE + "again\n")
    assert a.erase(SECRET) == ({"n.md": 2, "log.txt": 1, "deleted.md": 1}, ["n.md"], None)
    meet(a.save("n.md", PLAN + "clean\n"), b)
    assert a.erase(SECRET, dry_run=True).commit is None and b.traces_of(SECRET)

    commit = erase(a).commit
    (joiner := replica("joiner")).join(a)
    assert_erased(a, b, joiner)
    kept = [PLAN, PLAN + "gone now\n", log]
    assert [b.vault.read(blob(text)).decode() for text in kept] == kept
    assert b.vault.log("", 1)[0].erased == 4
    with pytest.raises(MissingBytesError):
        b.vault.read(blob(PLAN + LINE))
    for words in (["fsck", "--strict"], ["verify-commit", commit]):
        subprocess.run(["git", f"--git-dir={b.places.store}", *words], check=True)
    assert_erased(a, b.restart(lambda: remove_index(b.places.index)))


def test_an_offline_member_erases_what_only_it_had_and_its_other_edits_survive(a, b, c):
    leak(a, b, c)
    b.save("n.md", (PLAN + LINE).replace("one", "ONE"))
    b.save("copy.md", f"mine\n{LINE}").save("gone.md", f"{LINE}x\n").delete("gone.md")
    erase(a.save("n.md", PLAN.replace("two", "TWO") + "gone now\n"))

    a.pull(b)  # before b has heard: it sends no bytes
    assert a.traces_of(SECRET) == []
    assert_erased(a, b, c)
    assert a.files == {
        "n.md": PLAN.replace("one", "ONE").replace("two", "TWO") + "gone now\n",
        "copy.md": "mine\nthe door code is \n",
    }
    assert a.conflicts == []


def test_the_words_of_a_side_that_lost_are_kept_without_the_text(a, b):
    meet(a.save("n.md", "start\n"), b)
    meet(b.save("n.md", f"only b wrote this {LINE}"), a.save("n.md", "a wins\n"))
    erase(a)
    assert_erased(a, b)
    texts = [version.text for version in b.listed[0].versions]
    assert texts == ["only b wrote this the door code is \n", "a wins\n"]
    assert (b.files, b.conflicts) == ({"n.md": "a wins\n"}, [("n.md", "overlap")])


def test_keeping_such_a_side_needs_no_version_between_it_and_the_head(a, b, c):
    meet(a.save("n.md", PLAN + "start\n"), b, c)
    won = PLAN + "a wins\n"
    meet(b.save("n.md", f"{PLAN}b loses\n{SECRET.decode()}\n"), a.save("n.md", won))
    meet(a.save("n.md", won), b, c)
    a.append("n.md", "between\n").append("n.md", "last\n")
    bundle = a.vault.next_bundle(a.vault.plan(b.vault.landmarks()))
    bundle.blobs.remove(f"{won}between\n".encode())
    b.vault.take_bundle(bundle, lambda node: True)
    c.save("n.md", f"from c\n{won}")
    erase(b.settle())
    for replica in (a, c):
        replica.pull(b.wait(REPLACED_FILES_GO)).wait(REPLACED_FILES_GO)
    assert_erased(a, b, c)
    assert a.files["n.md"] == f"from c\n{won}between\nlast\n"


def test_an_erased_head_is_waited_for_and_costs_no_other_edit(a, b, c):
    meet(a.save("n.md", PLAN), b, c)
    b.save("n.md", PLAN + LINE)  # the very bytes that are about to be erased
    c.save("n.md", "from c\n" + PLAN)
    erase(a.save("n.md", PLAN + LINE).save("n.md", PLAN + "from a\n"))
    a.wait(REPLACED_FILES_GO).pull(c.pull(a).wait(REPLACED_FILES_GO))
    b.receive_commits(a)
    a.pull(b).wait(10).append("n.md", "later\n")
    b.pull(a).wait(REPLACED_FILES_GO)
    assert_erased(a, b, c)
    assert {"from a", "from c", "later"} <= set(a.files["n.md"].splitlines())


def test_a_save_on_a_merge_of_an_erased_head_keeps_its_lines_apart(a, b, c):
    leak(a, b, c)
    b.append("n.md", "from b\n").pull(a).wait(
        10
    )  # its own head has the text, and the merge has not
    c.pull(a).save("n.md", f"from c\n{PLAN}gone now\n")
    erase(a)
    bundle = c.vault.next_bundle(c.vault.plan(b.vault.landmarks()))
    bundle.blobs.clear()  # so the note waits, and its file stays as it is
    b.vault.take_bundle(bundle, lambda node: True)
    b.pull(a).wait(REPLACED_FILES_GO).append("n.md", "later\n")
    b.pull(c.pull(a).wait(REPLACED_FILES_GO)).wait(REPLACED_FILES_GO)
    for one, other in ((a, b), (c, b), (b, a), (a, c), (c, a)):
        one.pull(other).wait(REPLACED_FILES_GO)
    assert_erased(a, b, c)
    lines = a.files["n.md"].splitlines()
    assert [lines.count(line) for line in ("from b", "from c", "later")] == [1, 1, 1]


def test_frontmatter_merges_across_an_erased_base(a, b):
    meet(a.save("n.md", start := f"---\nk: 1\n---\n{PLAN}{LINE}"), b)
    erase(a.save("n.md", f"---\nk: 1\n---\nfrom a\n{PLAN}"))
    theirs = start.replace(LINE, "from b\n").replace("k: 1", "k: 1\nnew: 2")
    b.save("n.md", theirs).receive_commits(a)
    a.wait(REPLACED_FILES_GO).pull(b)
    assert a.files["n.md"] == f"---\nk: 1\nnew: 2\n---\nfrom a\n{PLAN}from b\n"


def test_a_clash_whose_base_was_erased_costs_only_its_line(a, b, c):
    leak(a, b, c)
    b.save("n.md", "from b\n" + (PLAN + LINE).replace("two", "two by b"))
    c.save("n.md", (PLAN + LINE).replace("two", "two by c").replace("three", "from c\nthree"))
    erase(a)
    for replica in (b, c):
        replica.pull(a.wait(REPLACED_FILES_GO)).wait(REPLACED_FILES_GO)
        replica.append("n.md", f"{replica.name} again\n")
    c.pull(a.pull(b).pull(c))
    assert_erased(a, b, c)
    assert {"from b", "from c", "b again", "c again"} <= set(a.files["n.md"].splitlines())


def test_a_merged_note_stays_as_it_is_when_its_base_is_erased(a, b):
    meet(a.save("n.md", PLAN + LINE), b)
    meet(a.save("n.md", PLAN), b.save("n.md", (PLAN + LINE).replace("one", "ONE")))
    erase(a)
    assert_erased(a, b.restart(lambda: remove_index(b.places.index)))
    assert (b.files, b.conflicts) == ({"n.md": PLAN.replace("one", "ONE")}, [])


def test_two_members_erase_while_apart(a, b):
    leak(a, b, path="other.md", text="another secret, marigold\n")
    meet(a.save("other.md", "clean\n"), b)
    leak(a, b)
    erase(b.save("n.md", PLAN + LINE + "from b\n"), b"marigold")
    erase(a)
    assert_erased(a, b)
    assert a.traces_of(b"marigold") == [] and "from b\n" in a.files["n.md"]


@pytest.mark.parametrize("own", ["", LINE], ids=["inherited", "pasted again"])
def test_two_members_that_hear_of_it_before_they_meet_do_not_wait_for_each_other(a, b, c, own):
    leak(a, b, c)
    b.save("n.md", (own + PLAN + LINE).replace("one", "ONE"))
    c.save("n.md", (PLAN + LINE).replace("two\n", f"TWO\n{own}"))
    erase(a)
    b.receive(a)
    c.receive(a)
    b.receive(c)
    c.receive(b)
    assert_erased(b.settle(), c.settle(), a)
    lines = [line for line in a.files["n.md"].splitlines() if line and "door" not in line]
    assert (lines, a.conflicts) == (["# Plan", "ONE", "TWO", "three", "gone now"], [])


def test_a_member_with_no_version_to_read_the_text_from_is_told_where_its_own_has_it(a, b):
    meet(a.save("n.md", PLAN), b)
    b.save("mine.md", f"mine\n{LINE}")
    erase(a.save("n.md", PLAN + LINE).save("n.md", PLAN))
    assert_erased(b.pull(a), a.wait(REPLACED_FILES_GO))
    assert a.files["mine.md"] == "mine\nthe door code is \n"


def test_a_merged_text_that_was_on_its_way_is_not_kept(a, b, c):
    leak(a, b, c)
    b.save("n.md", (PLAN + LINE).replace("one", "ONE"))
    b.pull(c.save("n.md", (PLAN + LINE).replace("two", "TWO"))).save("other.md", "then\n")
    on_its_way = b.vault.next_bundle(b.vault.plan(a.vault.landmarks()))
    erase(a)
    a.wait(REPLACED_FILES_GO).vault.take_bundle(on_its_way, lambda node: True)
    merged = (PLAN + LINE).replace("one", "ONE").replace("two", "TWO")
    assert merged.encode() in on_its_way.blobs and merged.encode() not in a.stored_bytes()
    assert_erased(a, b, c)


@pytest.mark.parametrize(("text", "path"), [(SECRET, ""), (None, "n.md")])
def test_nor_is_it_by_a_member_that_has_no_text_to_know_it_by(a, b, c, text, path):
    meet(a.save("n.md", PLAN), b, c)
    meet(a.save("n.md", PLAN + LINE), b)
    a.save("n.md", (PLAN + LINE).replace("one", "ONE"))
    a.receive(b.save("n.md", (PLAN + LINE).replace("two", "TWO")))
    b.save("other.md", "then\n").pull(a.settle()).save("other.md", "after a merge of its own\n")
    on_its_way = b.vault.next_bundle(b.vault.plan(c.vault.landmarks()))
    erase(a.save("n.md", PLAN), text, path)
    c.pull(a.wait(REPLACED_FILES_GO)).vault.take_bundle(on_its_way, lambda node: True)
    assert_erased(a, b, c)


def test_a_member_that_missed_two_erasures_from_one_note_loses_both_texts(a, b):
    leak(a, b, text=f"marigold\n{PLAN}")
    b.append("n.md", "from b\n")
    erase(a.save("n.md", PLAN + LINE), b"marigold")
    erase(a.wait(REPLACED_FILES_GO).save("n.md", PLAN))
    assert_erased(b.pull(a), a.wait(REPLACED_FILES_GO))
    assert a.files["n.md"] == PLAN + "from b\n" and b.traces_of(b"marigold") == []


def test_an_erasure_passes_through_a_read_only_member(a, b, c):
    c.parts.author.read_only = True
    leak(a, b, c)
    c.pull(b.save("copy.md", f"mine\n{LINE}"))
    erase(a)
    c.pull(a)
    assert a.pull(c).traces_of(SECRET) == [] and c.identity.id not in c.vault.erased_on()
    b.pull(c)
    assert_erased(c, b, a)
    assert a.files["copy.md"] == "mine\nthe door code is \n"


@pytest.mark.parametrize("what", ["the home", "the folder"])
def test_a_restored_backup_does_not_spread_it_again(a, b, tmp_path, what):
    leak(a, b)
    b.restart(lambda: shutil.copytree(b.home, tmp_path / "backup"))
    erase(a)
    assert_erased(a, b)
    if what == "the home":
        b.restart(lambda: (shutil.rmtree(b.home), shutil.copytree(tmp_path / "backup", b.home)))
        assert_erased(a, b)
        return
    meet(a, b.save("n.md", PLAN + LINE))
    assert (a.traces_of(SECRET), b.held) == ([], {"n.md": "private"})
    b.vault.release("n.md")  # a person may mean it
    meet(a, b.settle())
    assert a.files == {"n.md": PLAN + LINE}


def test_a_history_that_was_set_aside_loses_it_too(a, b):
    b.save("old.md", f"from before the join\n{LINE}").save("old.md", "kept\n")
    leak(a, b := b.join(a) or b)
    erase(a)
    assert_erased(a, b)
    [earlier] = b.home.glob("earlier-*/store.git")
    assert b"".join(Store(earlier).stream(blob("kept\n"))) == b"kept\n"


def test_a_path_loses_its_past_on_every_member(a, b):
    a.save("other.md", "template\n").save("other.md", "filled in\n").save("d/n.md", "template\n")
    meet(a.save("d/n.md", PLAN + LINE), b)
    meet(a.append("d/n.md", "a\n"), b.save("d/n.md", f"b\n{PLAN}{LINE}"))
    meet(a.rename("d/n.md", "d/m.md").save("d/gone.md", LINE).delete("d/gone.md"), b)
    b.save("d/m.md", f"b\n{PLAN}{LINE}a\noffline\n").save("d/m.md", f"b\n{PLAN}a\noffline\n")
    erase(a.save("d/m.md", f"b\n{PLAN}a\n"), None, "d")
    assert_erased(a, b)
    assert b.files == {"other.md": "filled in\n", "d/m.md": f"b\n{PLAN}a\noffline\n"}
    assert b.vault.read(blob("template\n")) == b"template\n"


def test_a_text_is_found_across_the_seam_of_two_extents_and_with_other_line_ends(a):
    start = b"\0" + random.Random(0).randbytes(200_000) + SECRET[:5]
    a.save("v.bin", start).save("v.bin", start + b"!").save("v.bin", start)
    a.vault.release("v.bin") if a.held else None
    a.settle().save("v.bin", whole := start + SECRET[5:] + b"end").save("w.md", "one\r\ntwo\r\n")
    a.save("w.md", "other\n").vault.export_now()
    (search := Search(a.parts.store, [SECRET])).run()
    [hit] = search.hits().values()
    assert (hit.blob, hit.start) == (object_id("blob", whole), len(start) - 5)
    assert a.erase(b"one\ntwo", dry_run=True).paths == {"w.md": 1}


def test_cutting_leaves_none_of_the_text():
    assert without(b"a tulip-tulip-7-kettle7-kettle b", [SECRET]) == b"a  b"
    assert without(b"\0" + SECRET + b"!", [SECRET]) == bytes(len(SECRET) + 1) + b"!"


def test_appends_merge_across_an_erased_version_that_a_member_never_had(a, b):
    meet(a.save("n.md", PLAN), b)
    b.append("n.md", "from b\n")
    erase(a.append("n.md", LINE).append("n.md", "from a\n").save("n.md", PLAN + "from a\n"))
    assert_erased(a.pull(b), b.pull(a))  # b sends no bytes until it has heard
    assert (a.files["n.md"], a.conflicts) == (PLAN + "from b\nfrom a\n", [])


def test_a_save_that_may_come_from_an_erased_version_is_listed(a, b):
    leak(a, b)
    meet(a, b)
    erase(a)
    meet(a, b)
    meet(a, b.wait(REPLACED_FILES_GO).save("n.md", PLAN.replace("one", "ONE")))
    assert a.conflicts == [("n.md", "stale-save")]


@pytest.mark.parametrize("path", ["n.md", "old copy.md"])
def test_an_open_editor_or_an_edited_old_copy_does_not_bring_it_back(a, b, path):
    leak(a, b)
    erase(a)
    assert_erased(a, b)
    b.restart(lambda: remove_index(b.places.index))
    meet(a, b.save(path, f"{PLAN}The code: '{SECRET.decode()}'.\r\n"))
    assert (a.traces_of(SECRET), b.held) == ([], {path: "private"})
    meet(a, b.save(path, f"{PLAN}The code: '{SECRET.decode()[:-1]}'.\r\n"))
    assert (a.files, b.held) == (b.files, {})


def test_nor_does_a_long_log_that_is_put_back_and_added_to(a):
    erase(a.save("log.md", LINE + LONG_LOG).save("log.md", LONG_LOG))
    a.wait(REPLACED_FILES_GO).save("log.md", f"{LINE}{LONG_LOG}more\n")
    assert (a.held, SECRET in a.stored_bytes()) == ({"log.md": "private"}, False)


def test_edits_of_format_1_still_merge_by_line_across_an_erased_version(a, b, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(commits, "RECORD_VERSION", 1)
        meet(a.save("n.md", PLAN), b)
        a.save("n.md", PLAN + LINE).save("n.md", PLAN + "from a\n")
        b.save("n.md", PLAN.replace("one", "ONE"))
    erase(a)
    assert_erased(b.pull(a), a)
    assert (a.files["n.md"], a.conflicts) == (PLAN.replace("one", "ONE") + "from a\n", [])


def test_a_save_just_as_the_erasure_comes_is_cleaned_and_not_held(a, b):
    leak(a, b)
    erase(a)
    b.receive(a)
    b.save("n.md", (PLAN + LINE).replace("one", "ONE"))
    assert_erased(a, b)
    assert (a.files, a.conflicts) == ({"n.md": PLAN.replace("one", "ONE") + "gone now\n"}, [])


def test_offline_appends_to_a_long_log_follow_the_save_that_cut_the_text(a, b, c):
    log = LONG_LOG
    meet(a.save("log.md", f"{LINE}{log}"), b, c)
    b.append("log.md", "from b\n")
    c.append("log.md", f"from c\n{LINE}")
    erase(a.save("log.md", log))
    assert_erased(a, b)
    assert_erased(a, b, c)
    assert (a.files["log.md"][len(log) :], a.conflicts) == (
        "from b\nfrom c\nthe door code is \n",
        [],
    )


@pytest.mark.parametrize("slow", [(Search, "run"), (eraser, "purge_beside"), (Store, "drop")])
def test_sync_goes_on_while_it_searches_and_removes(a, b, monkeypatch, slow):
    leak(a, b)
    erase(a)
    reached, go_on, real = threading.Event(), threading.Event(), getattr(*slow)

    def held_up(*arguments):
        reached.set()
        assert go_on.wait(30)
        return real(*arguments)

    def step_until(condition):
        wait_for(lambda: setattr(b, "now", b.now + 1) or b.step() or condition())

    monkeypatch.setattr(*slow, held_up)
    b.receive(a)
    try:
        step_until(reached.is_set)
        b.write("mine.md", "from b\n")
        b.vault.hint(["mine.md"])
        b.receive(a.save("theirs.md", "from a\n"))
        step_until(lambda: "theirs.md" in b.files and "mine.md" in a.pull(b).files)
    finally:
        go_on.set()
    assert_erased(a, b)
