import random
import shutil
import subprocess
import time

import pytest

from protocol.errors import LoremeshError
from tests.support.needs import need
from tests.support.nodes import tree, wait_for
from tests.support.vaults import meet
from vault.binding import start_over
from vault.history.moments import BEFORE
from vault.review.diff import Comparison
from vault.store.failures import StoreError
from vault.store.index import remove_index


def git(replica, *words):
    replica.vault.export_now()
    command = ["git", f"--git-dir={replica.places.store}", *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def head(replica):
    return replica.vault.log("", 1)[0].commit


def restore(replica, path, moment):
    replica.vault.restore(path, moment)
    return replica.settle().files


def test_stock_git_reads_the_history(a, b, tmp_path):
    need("ssh-keygen")  # git verifies signatures with it
    a.save("n.md", "one\n").save("big.bin", b"\0" * 100_000)
    b.save("dir/m.md", "two\n")
    meet(a, b)
    meet(a.append("n.md", "more\n"), b.append("dir/m.md", "more\n"))
    git(a, "fsck", "--strict")
    for commit in a.vault.log("", 10):
        git(a, "verify-commit", commit.commit)
    assert "Save n.md" in git(a, "log")
    assert "parents" not in git(a, "log")
    subprocess.run(["git", "clone", "-q", a.places.store, tmp_path / "clone"], check=True)
    assert tree(tmp_path / "clone") == tree(a.folder)


def test_the_log_follows_renames(a):
    a.save("n.md", "one\n").save("other.md", "x\n").rename("n.md", "m.md").append("m.md", "two\n")
    log = a.vault.log("m.md", 10)
    assert [(c.action, c.path) for commit in log for c in commit.changes] == [
        ("edited", "m.md"),
        ("renamed", "m.md"),
        ("created", "n.md"),
    ]
    old = a.vault.version_at("m.md", log[-1].commit[:8])
    assert a.history.objects.read(old.blob) == b"one\n"


def test_restoring_a_note_a_folder_and_the_vault_and_undoing_it(a, b):
    a.save("d/x.md", "x1\n").save("d/y.md", "y1\n").save("big.bin", "\0" * 100_000).save(
        "z.md", "z1\n"
    )
    then, moment, commit = a.files, time.time(), head(a)
    a.save("d/x.md", "x2\n").delete("d/y.md").save("d/new.md", "new\n").save("z.md", "z2\n")
    now, latest = a.files, head(a)
    assert restore(a, "d/y.md", moment) == now | {"d/y.md": "y1\n"}
    assert restore(a, "d", moment) == then | {"z.md": "z2\n"}
    assert restore(a, "", commit) == then
    assert restore(a, "", latest) == now
    meet(a, b)
    assert (b.files, b.conflicts) == (now, [])


def test_restoring_to_before_anything_existed_is_refused(a):
    a.save("n.md", "one\n")
    for path in ("", "n.md", "typo.md"):
        with pytest.raises(LoremeshError, match="held nothing then"):
            restore(a, path, 1.0)


def test_the_version_that_lost_can_be_restored(a, b):
    meet(a.save("n.md", "start\n"), b)
    meet(a.save("n.md", "lost\n"), b.save("n.md", "won\n"))
    assert restore(b, "n.md", b.listed[0].versions[0].commit) == {"n.md": "lost\n"}


@pytest.mark.parametrize("loss", ["deleted", "overwritten"])
def test_losing_the_index_only_costs_a_rebuild(a, b, loss):
    meet(a.save("n.md", "start\n").save("gone.md", "x\n").save("big.bin", "\0" * 100_000), b)
    meet(a.save("n.md", "a\n").rename("gone.md", "moved.md"), b.save("n.md", "b\n"))
    listed = a.listed

    def lose():
        remove_index(a.places.index)
        if loss == "overwritten":
            a.places.index.write_bytes(b"garbage" * 1000)
        a.write("moved.md", "x\nedited while off\n")

    a.restart(lose)
    meet(a, b)
    assert (a.listed, b.files["moved.md"], a.files) == (listed, "x\nedited while off\n", b.files)


def test_the_index_is_rebuilt_across_a_merge_of_many_nodes(a, replica):
    for number in range(24):
        a.receive(replica(f"n{number}").save(f"{number}.md", f"{number}\n"))
    before = a.settle().save("last.md", "on top of them all\n").files
    a.restart(lambda: remove_index(a.places.index))
    assert (a.files, a.commits) == (before, 24 + 2)


def test_a_save_survives_a_stop_before_it_reached_git(a, b):
    a.save("d/n.md", "one\n").restart(clean=False).append("d/n.md", "two\n")
    assert git(a, "show", "main~1:d/n.md") == "one\n"
    git(a, "fsck", "--strict")


def test_stale_locks_are_cleared_at_start(a):
    a.save("n.md", "one\n")
    a.restart((a.places.store / "refs/heads/main.lock").touch).append("n.md", "two\n")
    assert git(a, "show", "main:n.md") == "one\ntwo\n"


@pytest.mark.parametrize("name", ["HEAD", "config"])
def test_a_damaged_setting_of_the_store_is_written_again(a, name):
    a.save("n.md", "one\n").restart(lambda: (a.places.store / name).write_bytes(b"\0[junk"))
    assert git(a, "show", "main:n.md") == "one\n"


def test_a_damaged_store_heals_from_a_peer_with_its_local_edits(a, b):
    meet(a.save("n.md", "one\ntwo\nthree\n").save("stale.md", "v1\n"), b)
    a.save("n.md", "ONE\ntwo\nthree\n").save("new.md", "never sent\n")
    b.save("n.md", "one\ntwo\nTHREE\n").save("stale.md", "v2\n")
    with pytest.raises(StoreError):
        a.restart(lambda: [pack.unlink() for pack in a.places.store.glob("objects/pack/*")])
    a.restart(lambda: start_over(a.places, "heal"), clean=False)
    meet(a, b)
    assert (
        a.files
        == b.files
        == {"n.md": "ONE\ntwo\nTHREE\n", "new.md": "never sent\n", "stale.md": "v2\n"}
    )
    assert a.conflicts == []


@pytest.mark.parametrize("with_folder", [True, False])
def test_a_node_restored_from_a_backup_is_just_behind(a, b, tmp_path, with_folder):
    meet(a.save("n.md", "one\n"), b)
    a.restart(lambda: shutil.copytree(a.home, tmp_path / "backup"))
    meet(a.append("n.md", "two\n"), b)
    b.append("n.md", "three\n")

    def restore_backup():
        a.home.rename(tmp_path / "broken")
        shutil.copytree(tmp_path / "backup", a.home)
        if not with_folder:
            shutil.copy(tmp_path / "broken/vault/n.md", a.folder)

    meet(a.restart(restore_backup), b)
    assert (a.files, b.files, a.conflicts) == ({"n.md": "one\ntwo\nthree\n"}, a.files, [])


def test_a_new_note_committed_before_and_after_a_restore_is_one_note(a, b, tmp_path):
    a.restart(lambda: (a.write("n.md", "one\n"), shutil.copytree(a.home, tmp_path / "backup")))
    b.pull(a).rename("n.md", "m.md")
    a.restart(lambda: (shutil.rmtree(a.home), shutil.copytree(tmp_path / "backup", a.home)))
    meet(a, b)
    assert (a.files, b.files, a.conflicts) == ({"m.md": "one\n"}, a.files, [])


def test_the_store_repacks_itself(a):
    a.save("big.bin", "\0" * 300_000)
    for number in range(44):
        a.append("n.md", f"line {number}\n").vault.export_now()
    a.restart()
    assert len(list(a.places.store.glob("objects/pack/*.pack"))) < 20
    assert git(a, "rev-list", "--count", "main") == "45\n"
    git(a, "fsck")


def test_a_repack_waits_for_room(a, monkeypatch):
    for number in range(3):
        a.append("n.md", f"line {number}\n").vault.export_now()
    with monkeypatch.context() as patch:
        patch.setattr(a.parts.store, "room", lambda: 100)
        a.parts.store.repack()
    assert len(list(a.places.store.glob("objects/pack/*.pack"))) == 3
    a.parts.store.repack()
    assert len(list(a.places.store.glob("objects/pack/*.pack"))) == 1


def test_a_restart_reads_no_unchanged_note(a, b, monkeypatch):
    for number in range(20):
        a.write(f"{number}.md", "text\n")
    meet(a.settle(), b)
    wait_for(lambda: all(file.certain for file in a.wait(3).parts.files.under("")))
    monkeypatch.setattr("vault.capture.reader.read_content", None)
    assert len(a.restart().files) == len(b.restart().files) == 20


def test_the_merged_text_that_a_resolution_replaced_can_be_had_back(a, b):
    meet(a.save("n.md", "start\nmiddle\nend\n"), b)
    meet(a.save("n.md", "lost\nmiddle\nend\nmore\n"), b.save("n.md", "won\nmiddle\nend\n"))
    merged = a.files
    a.vault.resolve("n.md", lambda versions: versions[0])
    assert a.settle().files != merged
    assert restore(a, "n.md", head(a) + BEFORE) == merged


def test_a_conflict_says_which_version_stands(a, b):
    meet(a.save("logo.png", "\0a"), b.save("logo.png", "\0b"))
    assert [version.stands for version in a.listed[0].versions] == [False, True]


@pytest.mark.parametrize("seed", range(20))
def test_a_comparison_accounts_for_every_line(seed):
    choose = random.Random(seed).choices
    old, new = ([b"%d" % n for n in choose(range(3 + seed * 2), k=30)] for _ in range(2))
    opcodes = Comparison(old, new).get_opcodes()
    assert [line for _, i, j, _, _ in opcodes for line in old[i:j]] == old
    assert [x for t, i, j, k, m in opcodes for x in (old[i:j] if t == "equal" else new[k:m])] == new
