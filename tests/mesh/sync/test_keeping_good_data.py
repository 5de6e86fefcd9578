"""A node gives up its history only for a member's copy, and `sync` means that files are on disk."""

import os
import shutil
import signal
import subprocess
from contextlib import closing

import pytest

from protocol import wire
from protocol.errors import LoremeshError
from tests.support.inprocess import connected, until
from tests.support.nodes import read, save
from vault.store.failures import GitUnableError
from vault.store.git import Store

FAILURES = {
    "killed": "kill -9 $$",
    "killed under a shell": "exit 137",
    "cannot start": "echo 'git: error while loading shared libraries' >&2; exit 127",
    "out of memory": "echo 'fatal: Out of memory, malloc failed' >&2; exit 128",
    "out of memory, called corrupt": "echo 'error: inflate: out of memory, corrupt' >&2; exit 3",
    "out of files": "echo 'error: unable to open: Too many open files' >&2; exit 2",
}


@pytest.fixture
def fail_git(tmp_path, monkeypatch):
    """Have git run a line of shell in place of any command that has a given word."""
    real, script = shutil.which("git"), tmp_path / "bin" / "git"
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")

    def fail(word, line):
        save(script, f'#!/bin/sh\ncase "$*" in *{word}*) {line};; esac\nexec {real} "$@"\n')
        script.chmod(0o755)

    return fail


def set_aside(node):
    return list(node.home.path.glob("earlier-*"))


def spoil(node):
    for pack in node.home.store.glob("objects/pack/*.pack"):
        pack.chmod(0o600)
        pack.write_bytes(pack.read_bytes()[:12].ljust(pack.stat().st_size, b"\xaa"))


async def attention(node):
    return " ".join((await node.status()).attention)


async def test_a_git_that_could_not_check_has_found_no_damage(cluster, fail_git):
    desk, _ = await cluster.mesh("desk", "pi")
    await desk.write("a.md", "words\n")
    broken_installation = ("", "echo 'no developer tools were found' >&2; exit 1")
    for word, line in [*(("fsck", line) for line in FAILURES.values()), broken_installation]:
        fail_git(word, line)
        with pytest.raises(LoremeshError, match="git"):
            await desk.call("check_store")
    fail_git("fsck", ":")
    assert await desk.call("check_store") == {"damaged": False, "healing": False}
    assert (set_aside(desk), await attention(desk)) == ([], "")


def test_a_reader_that_was_killed_is_no_missing_object(tmp_path):
    with closing(Store(tmp_path / "store.git")) as store:
        store.create()
        blob = store.run("hash-object", "-w", "--stdin", given=b"words").decode().strip()
        assert store.read([blob]) == [b"words"]
        store._reader.proc.send_signal(signal.SIGKILL)
        with pytest.raises(GitUnableError, match="killed by signal 9"):
            store.read([blob])
        assert store.read([blob]) == [b"words"]


@pytest.mark.parametrize("command", ["init", "cat-file"])
async def test_a_start_at_which_git_is_killed_changes_nothing(cluster, fail_git, command):
    desk = await cluster.node("desk")
    await desk.write("a.md", "words\n")
    await desk.stop()
    index = desk.home.index.stat().st_ino
    fail_git(f'" {command} "', FAILURES["killed"])
    with pytest.raises((LoremeshError, ExceptionGroup)) as raised:
        await type(desk.node)(desk.home, desk.node.config).run()
    assert "killed by signal 9" in repr(raised.value)
    assert (set_aside(desk), desk.home.index.stat().st_ino) == ([], index)
    assert (desk.home.store / "config").exists()


async def test_a_lone_node_keeps_a_store_that_it_cannot_open(cluster, tmp_path):
    desk = await cluster.node("desk")
    await desk.write("a.md", "words\n")
    await desk.stop()
    spoil(desk)
    await desk.start()
    await until(desk.parts.worker.damage.done)
    assert "No member has a copy. Stop the node and restore" in await attention(desk)
    with pytest.raises(LoremeshError, match="the store is damaged"):
        await desk.call("sync")
    assert not set_aside(desk)

    await desk.stop()
    desk.home.store.rename(tmp_path / "moved.git")
    await desk.start()
    await until(lambda: set_aside(desk) and desk.parts)
    await desk.call("sync")
    assert ((await desk.status()).vault.files, await attention(desk)) == (1, "")


async def test_a_damaged_store_waits_for_a_member_with_a_sound_one(cluster):
    desk, pi, nas = await cluster.mesh("desk", "pi", "nas")
    await desk.write("a.md", "words\n")
    await desk.call("sync")
    for node in (desk, pi, nas):
        await node.stop()
    for node in (desk, pi):
        spoil(node)
        await node.start()
        await until(node.parts.worker.damage.done)
    await connected(desk, pi)
    assert await desk.call("check_store") == {"damaged": True, "healing": False}
    assert "once a member with a copy connects" in await attention(desk)
    assert not set_aside(desk)

    await nas.start()
    await nas.write("b.md", "more\n")
    await desk.receives("b.md", "more\n")
    assert len((await desk.call("log", path="a.md")).commits) == len(set_aside(desk)) == 1


@pytest.mark.parametrize("obstacle", ["folder", "link"])
async def test_sync_fails_while_a_node_cannot_write_a_file(cluster, obstacle):
    desk, pi = await cluster.mesh("desk", "pi")
    if obstacle == "folder":
        save(pi.vault / "plans.md" / ".kept", "in the way")
    else:
        (pi.vault / "plans.md").symlink_to("elsewhere")
    await desk.write("plans.md", "words\n")
    with pytest.raises(LoremeshError, match=r"Not in sync\. pi could not write 1 file\."):
        await desk.call("sync")
    with pytest.raises(LoremeshError, match="This node could not write 1 file"):
        await pi.call("sync")
    pulse = await desk.parts.links[pi.id].ask(wire.PulseRequest(wait=True), wire.Pulse)
    assert pulse.unwritten == 1 and b"plans" not in wire.encode(pulse)

    subprocess.run(["rm", "-r", pi.vault / "plans.md"], check=True)
    assert (await desk.call("sync"))["peers"] == ["pi"]
    assert read(pi.vault / "plans.md") == b"words\n"
