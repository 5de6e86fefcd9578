import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.needs import need
from tests.support.nodes import NodeProcess, all_connected, read, save, start_mesh, tree, wait_for
from tests.support.vaults import Replica, meet
from vault.binding import Places, start_over


@pytest.mark.timeout(600)  # a busy machine takes minutes
def test_kill_9_at_each_step_of_commit_receive_and_write_out(tmp_path):
    command = [sys.executable, "-m", "tests.support.crashing", tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 40


@pytest.fixture
def small_disk(tmp_path, stack):
    need("mount", "mounts")
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", disk], check=True)
    stack.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
    return disk


def test_a_full_disk_pauses_says_so_and_recovers(tmp_path, small_disk, stack):
    desk, pi = NodeProcess(tmp_path, "desk"), NodeProcess(small_disk, "pi")
    pi.output = tmp_path / "pi.out"
    start_mesh(stack, [desk, pi])
    save(desk.vault / "n.md", old := b"old line\n" * 1000)
    desk.sync()
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(50_000_000))
    save(desk.vault / "n.md", new := b"".join(b"new line %d\n" % n for n in range(50_000)))
    save(desk.vault / "big.bin", os.urandom(3_000_000))
    wait_for(lambda: "disk is full" in "".join(pi.status()["attention"]))
    assert tree(pi.vault) == {"n.md": old}
    (small_disk / "filler").unlink()
    wait_for(lambda: tree(pi.vault) == tree(desk.vault))
    assert (read(desk.vault / "n.md"), pi.call("conflicts")["conflicts"]) == (new, [])
    wait_for(lambda: pi.status()["attention"] == [])


@pytest.mark.parametrize("damage", ["flipped bytes", "no store", "no home files but the key"])
def test_a_damaged_store_heals_from_a_peer(tmp_path, stack, damage):
    desk, pi = start_mesh(stack, [NodeProcess(tmp_path, name) for name in ("desk", "pi")])
    save(desk.vault / "n.md", "one\ntwo\n")
    save(desk.vault / "gone.md", "gone\n")
    desk.sync()
    pi.stop()
    for pack in pi.home.store.glob("objects/pack/*.pack"):
        pack.chmod(0o600)
        pack.write_bytes(pack.read_bytes()[:12].ljust(pack.stat().st_size, b"\xaa"))
    if damage != "flipped bytes":
        shutil.rmtree(pi.home.store)
    if damage == "no home files but the key":
        pi.home.index.unlink()
        pi.home.reports.write_bytes(b"junk" * 2000)
    save(pi.vault / "new.md", "saved while damaged\n")
    (desk.vault / "gone.md").unlink()
    desk.sync()
    all_connected(desk, pi.start())
    expected = {"n.md": b"one\ntwo\n", "new.md": b"saved while damaged\n"}
    wait_for(lambda: tree(pi.vault) == tree(desk.vault) == expected)
    assert pi.call("conflicts")["conflicts"] == []
    pi.stop()
    pi.git("fsck", "--strict")


def test_nodes_that_all_lost_their_history_do_not_wait_for_each_other(tmp_path, stack):
    nodes = start_mesh(stack, [NodeProcess(tmp_path, name) for name in ("desk", "pi")])
    for node in nodes:
        node.stop()
        save(node.vault / f"{node.name}.md", "words\n")
        start_over(Places(node.vault, node.home.store, node.home.index), "heal")
    all_connected(*(node.start() for node in nodes))
    nodes[0].sync()
    assert [set(tree(node.vault)) for node in nodes] == [{"desk.md", "pi.md"}] * 2


def test_a_mount_inside_the_vault_is_listed_and_unmounting_deletes_nothing(small_disk, stack):
    a, b = (stack.enter_context(closing(Replica(small_disk.parent, name))) for name in "ab")
    meet(a.save("usb/old.md", "old\n"), b)
    save(small_disk / "there.md", "on the other disk\n")
    subprocess.run(["mount", "--bind", small_disk, a.folder / "usb"], check=True)
    try:
        meet(a.settle(), b.save("usb/new.md", "new\n"))
        assert "another file system" in a.vault.holds()["usb"].reason
    finally:
        subprocess.run(["umount", a.folder / "usb"], check=True)
    meet(a.settle(), b)
    assert (a.held, a.files, set(b.files)) == ({}, b.files, {"usb/old.md", "usb/new.md"})
