"""The mirror after an erasure."""

from base64 import b64encode
from contextlib import closing

import pytest

from protocol.errors import LoremeshError
from tests.support.mirrors import files, git, push, rewrite
from tests.support.nodes import NodeProcess, save, wait_for
from tests.support.vaults import Replica

SECRET = "open sesame 4711"


def history(remote):
    return git(remote, "log", "--all", "--patch")


def erase(replica):
    replica.save("a.md", "a\nkept\n").erase(SECRET.encode())
    return replica.settle()


def test_it_is_rewritten_only_when_asked_and_the_others_go_on(desk, remote, tmp_path, stack):
    push(desk.save("a.md", f"a\n{SECRET}\n").save("gone.md", "other history\n"), remote)
    pi = stack.enter_context(closing(Replica(tmp_path, "pi"))).pull(desk)
    push(desk.delete("gone.md"), remote)
    assert push(pi.save("b.md", "b\n"), remote).branch.startswith("nodes/")
    assert push(erase(desk), remote).needs_rewrite
    before = git(remote, "for-each-ref")
    with pytest.raises(LoremeshError, match="edits that this node lacks"):
        rewrite(pi, remote)
    with pytest.raises(LoremeshError, match=r"not rewritten.*non-fast-forward"):
        rewrite(desk, remote)
    assert (git(remote, "for-each-ref"), SECRET in history(remote)) == (before, True)

    git(remote, "config", "receive.denyNonFastForwards", "false")
    git(remote, "branch", "loremesh-rewriting", "trunk")  # as after a crash
    assert not rewrite(desk, remote).needs_rewrite
    assert git(remote, "branch", "--format=%(refname:short)") == "trunk"
    assert (files(remote), "other history" in history(remote)) == (desk.files, True)

    assert push(pi.save("c.md", "c\n"), remote).branch is None, "it has not heard of the erasure"
    pi.receive_commits(desk)
    with pytest.raises(LoremeshError, match="waits until this node has carried out an erasure"):
        push(pi, remote)
    assert not push(pi.pull(desk), remote).needs_rewrite
    assert (files(remote), SECRET in history(remote)) == (pi.files, False)


def test_a_new_mirror_never_gets_what_was_erased(desk, remote):
    assert not push(erase(desk.save("a.md", f"a\n{SECRET}\n")), remote).needs_rewrite
    assert (files(remote), SECRET in history(remote)) == (desk.files, False)


def test_status_asks_until_the_owner_says_yes(tmp_path, stack, cli):
    git(tmp_path, "init", "--bare", remote := tmp_path / "lore.git")
    node = stack.enter_context(NodeProcess(tmp_path, "node"))
    for text in (f"a\n{SECRET}\n", "a\nkept\n"):
        save(node.vault / "a.md", text)
        node.sync()
    cli(node, "mirror", remote)
    away = remote.rename(tmp_path / "away")  # it asks even if no push has got through since
    node.call("erase", text=b64encode(SECRET.encode()).decode())
    wait_for(lambda: "may still hold what was erased" in " ".join(node.status()["attention"]))
    away.rename(remote)
    assert cli(node, "mirror", code=1)["needs_rewrite"]
    assert "Nothing was changed" in cli(node, "mirror", "--rewrite", code=3)
    assert SECRET in history(remote)
    assert not cli(node, "mirror", "--rewrite", "--yes")["needs_rewrite"]
    assert (node.status()["attention"], SECRET in history(remote)) == ([], False)
