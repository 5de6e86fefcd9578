"""A disk is lost between a commit and its bytes. The others go on, and lose nothing of theirs."""

import pytest

from protocol.commits import object_id
from tests.support.vaults import meet
from tests.vault.forget.test_erase import LINE, PLAN, assert_erased, erase
from vault.store.index import remove_index

LOG = "".join(f"line {number}\n" for number in range(20_000))


def give_up(node, *others):
    """As a running node does, with these as the other members."""
    nowhere = node.vault.in_doubt(node.vault.awaited())
    for other in others:
        nowhere = other.vault.lacking(nowhere)
    needed = node.vault.give_up(nowhere)
    node.settle()
    return needed


def hear(source, *replicas):
    """They get its commits, and none of its large files."""
    for replica in replicas:
        replica.receive_commits(source)
        replica.settle()


def assert_agreed(*replicas):
    meet(*replicas)
    for replica in replicas:
        assert (replica.files, replica.vault.awaited()) == (replicas[0].files, [])
        assert replica.vault.settled_tree()


def test_the_version_before_stands_with_the_edits_of_others_and_is_listed(a, b, c):
    meet(a.save("log.md", LOG), b, c)
    hear(a.append("log.md", "lost 1\n").append("log.md", "lost 2\n"), b, c)
    meet(b.append("log.md", "from b\n"), c.save("log.md", f"from c\n{LOG}"))
    assert b.files != c.files

    give_up(b, c)
    assert_agreed(b, c.append("log.md", "and later\n"))
    assert b.files == {"log.md": f"from c\n{LOG}from b\nand later\n"}
    assert b.conflicts == [("log.md", "lost")]
    assert "reverted" in [entry.changes[0].action for entry in c.vault.log("log.md", 9)]
    c.vault.resolve("log.md", None)
    assert_agreed(b, c.restart(lambda: remove_index(c.places.index)))
    assert b.conflicts == []


def test_a_new_file_is_listed_and_a_renamed_one_keeps_its_new_name(a, b, c):
    meet(a.save("old.md", LOG), b, c)
    a.save("new.bin", "\0" * 200_000).rename("old.md", "moved.md").append("moved.md", "lost\n")
    hear(a, b, c)
    give_up(b, c)
    give_up(c, b)  # both at once
    assert_agreed(b, c)
    assert (b.files, b.conflicts) == (
        {"moved.md": LOG},
        [("moved.md", "lost"), ("new.bin", "lost")],
    )
    b.vault.resolve("new.bin", None)
    assert b.settle().conflicts == [("moved.md", "lost")]


def test_nothing_is_given_up_while_a_member_has_it(a, b, c):
    meet(a.save("log.md", LOG), b, c)
    c.pull(a.append("log.md", "kept\n"))
    hear(a.append("log.md", "lost\n"), b, c)
    assert give_up(b, a, c) == set() and b.commits == a.commits

    assert give_up(b, c) == {object_id("blob", f"{LOG}kept\n".encode())}
    b.fetch(c)
    give_up(b, c)
    assert_agreed(b, c)
    assert b.files == {"log.md": f"{LOG}kept\n"}


def test_bytes_that_turn_up_can_be_chosen(a, b):
    meet(a.save("log.md", LOG), b)
    hear(a.append("log.md", "found\n"), b)
    give_up(b)
    assert_agreed(a, b)
    b.vault.resolve("log.md", None, choices=[0])
    assert_agreed(a, b.settle())
    assert (a.files, a.conflicts) == ({"log.md": f"{LOG}found\n"}, [])


def test_no_merge_waits_for_a_lost_version_further_back(a, b, c):
    log = LOG * 11  # of which only appends merge, and those read every version
    meet(a.save("log.md", log), b, c)
    hear(a.append("log.md", "one\n").append("log.md", "two\n"), b, c)
    b.fetch(a, rounds=1)
    meet(b.settle(), c.append("log.md", "from c\n"))
    assert b.vault.awaited() and b.files != c.files

    give_up(b, c)
    assert_agreed(b, c)
    assert (b.files, b.conflicts) == ({"log.md": f"{log}one\ntwo\nfrom c\n"}, [])


@pytest.mark.parametrize(("text", "left"), [(True, "kept\nthe door code is \n"), (False, None)])
def test_what_was_erased_does_not_come_back_in_its_place(a, b, text, left):
    meet(a.save("log.md", LOG).append("log.md", f"kept\n{LINE}"), b)
    erase(a.save("log.md", f"{LOG}kept\n"), *([] if text else [None, "log.md"]))
    hear(a, b)
    assert b.identity.id not in b.vault.erased_on()  # its folder still has the text
    give_up(b)
    assert_erased(b)
    assert b.files.get("log.md") == (left and LOG + left)


def test_commits_wait_for_an_erasure_to_cross_so_that_their_bytes_go_with_them(a, b):
    meet(a.save("n.md", LINE), b)
    erase(a.save("n.md", PLAN))
    before = a.commits
    assert a.pull(b.save("other.md", "mine\n")).commits == before
    b.receive_commits(a)
    a.receive_commits(b)
    assert a.settle().files["other.md"] == "mine\n"
