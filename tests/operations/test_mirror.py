"""Running nodes that mirror."""

import socket
import subprocess

from node.config import load_config
from tests.support.nodes import NodeProcess, save, start_mesh, tree, wait_for


def git(*words):
    return subprocess.run(["git", *words], capture_output=True, text=True, check=True).stdout


def state(node):
    return node.status()["mirror"]["state"]


def test_two_nodes_share_a_mirror_and_a_clone_is_the_vault(tmp_path, stack, cli, monkeypatch):
    desk, pi = start_mesh(stack, [NodeProcess(tmp_path, name) for name in ("desk", "pi")])
    git("init", "--bare", remote := tmp_path / "lore.git")
    git("-C", remote, "config", "receive.denyNonFastForwards", "true")
    save(desk.vault / "a.md", "first\n")
    desk.sync()
    assert "does not appear to be a git repository" in cli(desk, "mirror", tmp_path / "x", code=3)
    assert "cannot be inside" in cli(desk, "mirror", desk.vault / "backup", code=3)
    assert (cli(desk, "mirror")["state"], load_config(desk.home).mirror) == ("off", None)
    monkeypatch.chdir(tmp_path)
    for node in (desk, pi):
        assert cli(node, "mirror", "lore.git")["state"] == "current"

    pi.stop()
    save(pi.vault / "a.md", "first\nfrom pi\n")
    save(desk.vault / "a.md", "from desk\nfirst\n")
    save(desk.vault / "img/photo.png", bytes(range(256)) * 10_000)
    desk.sync()
    pi.start()
    wait_for(lambda: desk.sync()["peers"])
    wait_for(lambda: state(desk) == state(pi) == "current", "both to push by themselves")
    git("clone", remote, clone := tmp_path / "clone")
    assert tree(clone) == tree(desk.vault) == tree(pi.vault)
    assert tree(clone)["a.md"] == b"from desk\nfirst\nfrom pi\n"

    settled = git("-C", remote, "for-each-ref")
    for node in (desk, pi, desk):
        cli(node, "mirror", "--now")
    assert git("-C", remote, "for-each-ref") == settled

    pi.stop()
    for node in (desk, pi):
        assert (cli(node, "mirror", "--off")["state"], load_config(node.home).mirror) == (
            "off",
            None,
        )


def test_a_failing_mirror_is_reported_without_its_password_and_recovers(
    tmp_path, stack, cli, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    closed = stack.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    server = f"127.0.0.1:{closed.getsockname()[1]}/"
    desk = NodeProcess(tmp_path, "desk")
    save(desk.home.config, f'name = "desk"\nmirror = "http://me:s3cret@{server}lore.git"\n')
    stack.enter_context(desk)
    assert "git ls-remote failed" in cli(desk, "mirror", "--now", code=3)
    save(desk.vault / "a.md", "saved while offline\n")
    desk.sync()
    assert cli(desk, "mirror", code=1)["url"] == f"http://***@{server}lore.git"
    assert "Cannot mirror" in desk.status()["attention"][0]
    assert "s3cret" not in f"{desk.status()} {desk.home.log.read_text()}"

    git("init", "--bare", tmp_path / "lore.git")
    git("config", "--global", f"url.{tmp_path}/.insteadOf", f"http://{server}")
    wait_for(lambda: state(desk) == "current", "the next try")
    assert git("-C", tmp_path / "lore.git", "show", "HEAD:a.md") == "saved while offline\n"
    assert not desk.status()["attention"]
