"""What goes onto the remote, with real vaults and real git, and no running node."""

import os
import random
from contextlib import closing

import pytest

from protocol.commits import write_snapshot
from protocol.errors import LoremeshError
from tests.support.mirrors import every_object, files, git, push
from tests.support.vaults import Replica, meet
from vault.mirror import plan


@pytest.fixture
def pi(desk, tmp_path, stack):
    return stack.enter_context(closing(Replica(tmp_path, "pi"))).pull(desk)


def hook(remote, name, script):
    (remote / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
    (remote / "hooks" / name).chmod(0o755)


def refuse(remote, pattern):
    """Have the host refuse each push that brings a matching path, and count all pushes."""
    paths = "git rev-list --objects $new --not --all"
    script = f"read old new ref; echo >> pushes; ! {paths} | grep -q '{pattern}'"
    hook(remote, "pre-receive", script)
    return lambda: len((remote / "pushes").read_text())


def left_out(outcome):
    return {version.path: why for version, why in outcome.left_out}


def test_a_clone_is_the_vault_with_each_save_and_its_author(desk, pi, remote):
    desk.save("a.md", "from desk\na\n").save('odd "name"\\\n é.md', "odd\n")
    pi.save("a.md", "a\nfrom pi\n").save("img/photo.png", os.urandom(3_000_000))
    meet(desk, pi)
    desk.rename("img/photo.png", "img/Photo 2.png").save("A.md", "another case\n")
    assert push(desk, remote) == ("trunk", False, (), False)
    assert files(remote) == desk.files
    assert git(remote, "log", "--format=%an: %s", "--", "a.md").splitlines() == [
        "desk: Bring the mirror up to date",
        "pi: Save a.md",
        "desk: Save a.md",
        "desk: Save a.md",
    ]
    head = git(remote, "rev-parse", "HEAD")
    push(desk, remote)
    push(pi.pull(desk), remote)
    assert git(remote, "rev-parse", "HEAD") == head
    git(remote, "fsck", "--strict")


@pytest.mark.parametrize(
    ("can_filter", "protocol"), [("true", "2"), ("false", "2"), ("false", "0")]
)
def test_nodes_take_turns_and_keep_only_the_tip(desk, pi, remote, tmp_path, can_filter, protocol):
    push(desk, remote)
    git(remote, "config", "uploadpack.allowFilter", can_filter)
    git(remote, "config", "--global", "protocol.version", protocol)
    desk.save("log.md", random.Random(1).randbytes(20_000).hex())
    for turn, (node, other) in enumerate([(desk, pi), (pi, desk), (desk, pi)]):
        push(node.pull(other).append("log.md", f"\nturn {turn}"), remote)
        assert files(remote) == node.files
    [tip] = (desk.places.store / "mirror.git").iterdir()
    git(tmp_path, "init", "--bare", "kept.git")
    git(tmp_path / "kept.git", "unpack-objects", given=tip.read_bytes())
    kinds = git(tmp_path / "kept.git", "cat-file", "--batch-all-objects", "--batch-check")
    assert sorted(kinds.split()[1::3]) == ["commit", "tree"]

    tip.write_bytes(b"damaged")
    push(desk.append("log.md", "\nlast"), remote)
    assert files(remote) == desk.files


def test_a_long_history_goes_in_several_pushes_and_a_file_may_become_a_folder(
    desk, pi, remote, monkeypatch
):
    monkeypatch.setattr(plan, "_PUSH_BYTES", 10)
    pushes = refuse(remote, "nothing")
    desk.save("x/y.md", "in a folder\n").save("b.md", "to be deleted\n").delete("b.md")
    pi.save("x", "a file\n")
    meet(desk, pi)
    push(desk, remote)
    assert (files(remote), pushes() > 3) == (desk.files, True)
    assert "to be deleted" in every_object(remote)


@pytest.mark.parametrize("head", ["edit", "snapshot", "snapshot on a snapshot"])
def test_a_branch_of_the_stores_own_commits_goes_on_unforced(desk, pi, remote, head):
    if head != "edit":
        meet(desk.save("b.md", "b\n"), pi.save("c.md", "c\n"))
    desk.vault.export_now()
    store, main = desk.places.store, desk.vault.main()
    if head == "snapshot on a snapshot":
        tips = [tip.id for tip in desk.vault.tips()]
        raw = write_snapshot(desk.vault.tree(), [main, *tips], 10**12)
        main = git(store, "hash-object", "-t", "commit", "-w", "--stdin", given=raw)
    git(store, "pack-objects", "--revs", remote / "objects/pack/pack", given=f"{main}\n".encode())
    git(remote, "update-ref", "HEAD", main)
    assert push(desk.save("later.md", "later\n"), remote) == ("trunk", False, (), False)
    assert (files(remote), git(remote, "rev-parse", "HEAD~")) == (desk.files, main)


def test_a_node_that_is_behind_or_apart_never_rolls_back(desk, pi, remote, tmp_path):
    push(desk.save("b.md", "b\n"), remote)
    assert push(pi, remote) == ("trunk", True, (), False)
    with closing(Replica(tmp_path, "new")) as new:
        assert push(new, remote) == (None, True, (), False)
    own = f"nodes/{pi.identity.id[:8]}"
    refuse(remote, "keys.md")
    pi.save("keys.md", "refused\n").delete("keys.md")
    for text in ("c\n", "c again\n"):
        assert push(pi.save("c.md", text), remote) == (own, True, (), False)
        assert (files(remote), files(remote, own)) == (desk.files, pi.files)

    assert push(pi.pull(desk), remote) == ("trunk", False, (), False)
    assert files(remote) == pi.files
    push(desk.pull(pi).save("d.md", "d\n"), remote)
    assert push(pi, remote) == ("trunk", True, (), False)


def test_a_version_whose_bytes_are_not_here_is_passed_over(desk, remote, tmp_path):
    for letter in "12":
        desk.save("photo.png", letter * 1_500_000)
    with closing(Replica(tmp_path, "joiner")) as joiner:
        joiner.join(desk)
        before = joiner.files
        joiner.receive_commits(desk.save("photo.png", "3" * 1_500_000))
        assert left_out(push(joiner, remote)) == {"photo.png": "absent"}
        assert (files(remote), "1" * 100 in every_object(remote)) == (before, False)
        assert left_out(push(joiner.pull(desk), remote)) == {}
    assert files(remote) == desk.files


def test_a_file_that_is_too_large_for_the_host_is_left_out_and_listed(desk, pi, remote):
    git(remote, "config", "receive.maxInputSize", "1000000")
    desk.save("talk.mp4", "a small start\n")
    for name, size in (("talk.mp4", 1_200_000), ("1.png", 600_000), ("2.png", 600_000)):
        desk.write(name, os.urandom(size))
    assert left_out(push(desk.settle(), remote)) == {"talk.mp4": "refused"}
    assert files(remote).keys() == {"a.md", "1.png", "2.png"}

    pushes = refuse(remote, "nothing")
    git(remote, "config", "--unset", "receive.maxInputSize")
    desk.save("talk.mp4", os.urandom(1_300_000)).save("b.md", "b\n")
    assert left_out(push(pi.pull(desk), remote)) == {"talk.mp4": "refused"}
    assert (pushes(), "b.md" in files(remote)) == (1, True)
    assert left_out(push(desk, remote, offer_again=True)) == {}
    assert files(remote) == desk.files


def test_a_note_that_the_host_refuses_costs_few_pushes_however_often_it_was_saved(desk, remote):
    pushes = refuse(remote, "keys.md")
    for count in range(30):
        desk.save("keys.md", f"{count}\n")
    assert left_out(push(desk.save("b.md", "b\n"), remote)) == {"keys.md": "refused"}
    assert (files(remote).keys(), pushes() < 30) == ({"a.md", "b.md"}, True)
    assert left_out(push(desk.delete("keys.md"), remote)) == {}


def test_no_file_is_blamed_when_the_host_takes_nothing_or_fails_once(desk, remote):
    push(desk, remote)
    hook(remote, "pre-receive", "echo this branch is protected; exit 1")
    with pytest.raises(LoremeshError, match="this branch is protected"):
        push(desk.save("b.md", "b\n"), remote)
    hook(remote, "pre-receive", 'rm "$0"; exit 1')
    assert push(desk, remote) == ("trunk", False, (), False)
    assert files(remote) == desk.files


@pytest.mark.parametrize("branch", ["main", "master"])
def test_a_clone_works_when_the_server_does_not_name_its_branch(desk, remote, branch):
    git(remote, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
    git(remote, "config", "lsrefs.unborn", "ignore")
    assert push(desk, f"file://{remote}") == (branch, False, (), False)
    assert files(remote) == desk.files


def test_a_default_branch_that_cannot_be_learnt_is_reported(desk, remote):
    git(remote, "config", "lsrefs.unborn", "ignore")
    with pytest.raises(LoremeshError, match="a clone would be empty"):
        push(desk, f"file://{remote}")


@pytest.mark.parametrize("branch", ["trunk", "not-the-default"])
def test_other_content_is_refused(desk, remote, tmp_path, branch):
    git(tmp_path, "init", "project")
    git(tmp_path / "project", "commit", "--allow-empty", "-m", "Start")
    git(tmp_path / "project", "push", remote, f"HEAD:refs/heads/{branch}")
    before = git(remote, "for-each-ref")
    with pytest.raises(LoremeshError, match=f"{branch} holds other content"):
        push(desk, remote)
    assert git(remote, "for-each-ref") == before


def test_another_vault_is_refused(desk, remote, tmp_path):
    with closing(Replica(tmp_path, "other")) as other:
        push(other.save("z.md", "z\n"), remote, mesh="theirs")
    with pytest.raises(LoremeshError, match="another vault's history"):
        push(desk, remote)
    assert len(git(remote, "for-each-ref").splitlines()) == 1


def test_a_change_made_on_the_remote_is_not_buried(desk, remote, tmp_path):
    push(desk, remote)
    git(tmp_path, "clone", remote, clone := tmp_path / "clone")
    (clone / "a.md").write_text("edited in a browser\n")
    git(clone, "commit", "-am", "Edit")
    git(clone, "push")
    with pytest.raises(LoremeshError, match="changed outside the mesh"):
        push(desk.save("b.md", "b\n"), remote)
    git(clone, "revert", "--no-edit", "HEAD")
    git(clone, "push")
    push(desk, remote)
    assert files(remote) == desk.files


def test_a_push_that_loses_a_race_is_made_again(desk, pi, remote):
    push(desk, remote)
    push(pi.save("b.md", "b\n"), remote)
    git(remote, "branch", "rival", "trunk")
    git(remote, "update-ref", "HEAD", "HEAD~")
    hook(remote, "update", 'rm "$0"; git update-ref HEAD rival')
    assert push(desk.pull(pi).save("c.md", "c\n"), remote) == ("trunk", False, (), False)
    assert files(remote) == desk.files
    assert git(remote, "rev-parse", "HEAD~") == git(remote, "rev-parse", "rival")
