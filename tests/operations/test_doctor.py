import os
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from node import client
from node.cli.main import main
from node.config import Config
from node.doctor import network
from protocol.commits import object_id
from tests.support.needs import need
from tests.support.nodes import LOREMESH, NodeProcess, all_connected, save, start_mesh, wait_for
from vault.store.git import Store


def found(report, state="problem"):
    rows = [row for row in report["checks"] if row["state"] == state]
    return {row["check"]: f"{row['text']} {row['fix']}" for row in rows}


@pytest.fixture
def stopped(tmp_path, cli):
    node = NodeProcess(tmp_path, "desk")
    cli(node, "init", *node.options)
    return node


def damage(node, path):
    """Spoil a note's old version, which nothing reads in daily use."""
    for text in ("the old version\n", "the new version\n"):
        save(node.vault / path, text)
        node.sync()
    wait_for(lambda: "the new version" in node.git("log", "--all", "-p"))
    for pack in node.home.store.glob("objects/pack/*.pack"):
        pack.chmod(0o600)
        pack.write_bytes(pack.read_bytes().replace(b"the old version", b"the bad version"))


def test_a_stopped_node_and_what_keeps_it_from_starting(stopped, cli, stack):
    assert "not running. Start it" in found(cli(stopped, "doctor", code=3)).pop("node")
    port = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    cli(stopped, "init", "--port", port)
    stopped.home.key.chmod(0o644)
    problems = found(cli(stopped, "doctor", code=3))
    assert problems.keys() == {"node", "port", "key"}
    assert f"Port {port} is taken" in problems["port"]
    subprocess.run(problems["key"].partition("Run: ")[2], shell=True, check=True)
    assert "key" in found(cli(stopped, "doctor", code=3), "ok")


def test_git_missing_or_too_old(stopped, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Install git" in found(cli(stopped, "doctor", code=3))["git"]
    save(tmp_path / "git", "#!/bin/sh\necho git version 2.20.1\n")
    (tmp_path / "git").chmod(0o755)
    assert "2.20.1 is too old" in found(cli(stopped, "doctor", code=3))["git"]


def test_a_healthy_node_then_a_hung_one_then_a_damaged_store(
    tmp_path, stack, cli, capsys, monkeypatch
):
    desk, pi = start_mesh(stack, [NodeProcess(tmp_path, name) for name in ("desk", "pi")])
    assert main(["--home", str(desk.home.path), "doctor"]) == 0
    assert "pi is reachable at 127.0.0.1" in capsys.readouterr().out

    damage(desk, "a.md")
    assert "set aside" in found(cli(desk, "doctor", code=1))["store"]
    wait_for(lambda: list(desk.home.path.glob("earlier-*")))
    all_connected(desk, pi)
    desk.sync()
    assert cli(desk, "doctor")["healthy"]
    wait_for(lambda: "the old version" in desk.git("log", "--all", "-p"))

    monkeypatch.setitem(client._PATIENCE, "status", 0.2)
    pi.process.send_signal(signal.SIGSTOP)
    stack.callback(pi.process.send_signal, signal.SIGCONT)
    problems = found(cli(pi, "doctor", code=3))
    assert (problems.keys(), "does not answer" in problems["node"]) == ({"node"}, True)


def test_a_lone_node_keeps_its_damaged_store_until_its_owner_decides(stopped, stack, cli, tmp_path):
    desk = stack.enter_context(stopped)
    damage(desk, "a.md")
    assert "No member has a copy" in found(cli(desk, "doctor", code=1))["store"]
    desk.stop()
    for path in [desk.home.store, *desk.home.path.glob("index.db*")]:
        path.rename(tmp_path / path.name)
    desk.start().sync()
    assert cli(desk, "doctor")["healthy"]
    assert desk.status()["vault"]["files"] == 1


def test_a_damaged_large_file_is_found_and_stored_again(stopped, stack, cli):
    desk = stack.enter_context(stopped)
    save(desk.vault / "v.bin", data := b"\0" + os.urandom(300_000))
    desk.sync()
    desk.stop()
    [piece] = [path for path in (desk.home.store / "large").iterdir() if len(path.name) == 16]
    piece.write_bytes(b"!" + data[1:])
    problem = found(cli(desk, "doctor", code=3))["store"]
    assert "in the store is damaged: 1. Start the node" in problem

    assert "being stored again" in found(cli(desk.start(), "doctor", code=1))["store"]
    desk.sync()
    assert cli(desk, "doctor")["healthy"]
    assert b"".join(Store(desk.home.store).stream(object_id("blob", data))) == data


class Unlucky(NodeProcess):
    """Its clock is an hour fast, it may watch one folder, and its vault has a 50 MiB disk."""

    def command(self, *words):
        setup = (
            f"mount -t tmpfs -o size=50m none {self.vault} && mkdir {self.vault}/a {self.vault}/b"
            ' && echo 1 > /proc/sys/user/max_inotify_watches && exec "$@"'
        )
        program = (
            "import sys, time; now = time.time; time.time = lambda: now() + 3600\n"
            "from node.cli.main import main; sys.exit(main())"
        )
        words = [sys.executable, "-c", program, "--home", self.home.path, *words]
        return [*self.host.prefix, "unshare", "-Urm", "sh", "-c", setup, "sh", *words]


def test_clock_skew_the_watch_limit_and_a_low_disk(tmp_path, lan, stack):
    need("mount", "nsenter", "user namespaces")
    pi = Unlucky(tmp_path, "pi", "--no-mdns", host=lan.host())
    pi.vault.mkdir(parents=True)
    start_mesh(stack, [pi, NodeProcess(tmp_path, "desk", host=lan.host())])
    beside = ["nsenter", "-t", str(pi.process.pid), "-m", "-n"]
    command = [*beside, LOREMESH, "--home", pi.home.path, "doctor"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert "problem  clock      desk's clock is 3600 s behind" in done.stdout
    assert "problem  watch" in done.stdout and "sysctl fs.inotify.max_user_watches" in done.stdout
    assert f"Only 49 MiB free on the disk of {pi.vault}" in done.stdout


def drop(namespace, family, hook, match):
    rules = (
        f"table {family} t {{ chain c {{ type filter hook {hook} priority 0; {match} drop; }}; }}"
    )
    namespace.run("nft", f"flush ruleset; {rules}")


def test_blocked_multicast_and_a_member_seen_but_not_reachable(
    tmp_path, lan, stack, cli, monkeypatch
):
    need("nft")
    monkeypatch.setattr(network, "_LISTEN_SECONDS", 0.1)
    desk, pi = (NodeProcess(tmp_path, name, host=lan.host()) for name in ("desk", "pi"))
    drop(pi.host, "inet", "output", "udp dport 5353")
    start_mesh(stack, [desk, pi])
    assert "blocked on this machine" in found(cli(pi, "doctor", code=1))["multicast"]
    assert (
        "pi is on this network but is not heard" in found(cli(desk, "doctor", code=1))["multicast"]
    )

    pi.stop()
    assert "pi is offline" in found(cli(desk, "doctor"), "note")["member"]
    drop(pi.host, "inet", "input", "iif eth0 meta l4proto tcp")
    pi.start()
    monkeypatch.setattr(network, "_LISTEN_SECONDS", 20)
    wait_for(lambda: desk.status()["peers"][0]["seen_by_mdns"])
    assert "pi is seen by mDNS but is not reachable" in found(cli(desk, "doctor", code=1))["member"]


def test_there_is_no_node(tmp_path, cli):
    assert "There is no node" in cli(NodeProcess(tmp_path, "none"), "doctor", code=3)
    assert not os.listdir(tmp_path)


def test_on_macos_a_member_that_only_terminal_reaches(monkeypatch):
    def problems(port):
        pi = SimpleNamespace(id="1", label="pi", state="offline", seen_by_mdns=False)
        pi.address, pi.relayed_by = None, None
        pi.dial_failure = f"127.0.0.1:{port}: no route to host"
        results = network.check_network(Config(mdns=False), [pi])
        return [result.fix for result in results if result.state == "problem"]

    monkeypatch.setattr(sys, "platform", "darwin")
    with socket.create_server(("127.0.0.1", 0)) as member:
        [fix] = problems(port := member.getsockname()[1])
    assert ("Local Network" in fix, problems(port)) == (True, [])


def test_a_git_that_is_only_a_stub(stopped, tmp_path, monkeypatch):
    save(tmp_path / "git", "#!/bin/sh\necho No developer tools were found >&2; exit 1\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "git does not run" in stopped.run("up", code=3).stderr
    assert "git does not run" in stopped.run("doctor", code=3).stdout
