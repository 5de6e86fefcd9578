"""`prune` and `erase`, as a user types them."""

import json
import os
import subprocess

from tests.support.nodes import (
    NodeProcess,
    all_connected,
    read,
    save,
    start_mesh,
    traces_of,
    wait_for,
)


def test_prune_asks_first_and_a_member_gives_a_version_back(tmp_path, stack):
    desk, _ = start_mesh(stack, [NodeProcess(tmp_path, name) for name in ("desk", "pi")])
    for data in (old := b"\0" + os.urandom(3_000_000), b"\0small now"):
        save(desk.vault / "clip.bin", data)
        desk.sync()
    first = desk.call("log")["commits"][-1]["commit"]
    wait_for(lambda: desk.status()["vault"]["history_bytes"] > len(old), "status to measure again")
    assert "Nothing to prune" in desk.run("prune", "--older-than", "1h").stdout
    refused = desk.run("prune", "--older-than", "now", code=3).stderr
    assert "would prune 1 version and free about 2.9 MiB" in refused and "--yes" in refused

    done = json.loads(desk.run("prune", "--older-than", "now", "--yes", "--json").stdout)
    assert (done["paths"], done["bytes"] > 2_900_000) == ({"clip.bin": 1}, True)
    wait_for(lambda: desk.status()["vault"]["history_bytes"] < 1_000_000, "status to show the room")
    desk.run("restore", "clip.bin", "--at", first)
    assert read(desk.vault / "clip.bin") == old


def test_erase_reaches_every_file_of_every_member(tmp_path, stack):
    names, secret = ("desk", "pi", "nas"), b"tulip-7-kettle"
    desk, pi, nas = start_mesh(stack, [NodeProcess(tmp_path, name) for name in names])

    def erase(*words, text=secret + b"\n", code=0):
        done = subprocess.run(desk.command("erase", *words), input=text, capture_output=True)
        assert done.returncode == code, done.stderr
        return (done.stdout + done.stderr).decode()

    save(desk.vault / "n.md", b"# Door\n\none\n\ncode " + secret + b"\n")
    desk.sync()
    assert "n.md" in pi.run("search", "tulip").stdout
    save(pi.home.memory / "backups/@vault/n.md/20260101T000000.000000Z.bak", b"kept " + secret)
    nas.stop()
    save(nas.vault / "n.md", b"# Door\n\nONE\n\ncode " + secret + b"\n")
    assert "The text is still in n.md" in erase("--text", "--yes", code=3)
    save(desk.vault / "n.md", "# Door\n\none\n")
    assert "at least 6 bytes" in erase("--text", text=b"e\n", code=3)
    assert "would erase 1 version on every member:\n  n.md" in erase("--text", code=3)

    said = erase("--text", "--yes")
    assert "Yet to erase: nas." in said and "change it anyway" in said
    assert traces_of(secret, desk.home.path) == traces_of(secret, pi.home.path) == []
    logged = " ".join(pi.run("log").stdout.split())
    assert "desk erased 1 past version" in logged and "more:" not in logged
    first = pi.call("log", path="n.md")["commits"][-1]["commit"]
    assert "was erased" in pi.run("show", "n.md", "--at", first, code=3).stderr

    all_connected(desk, nas.start())
    wait_for(lambda: desk.sync() and not desk.status()["attention"])
    for node in (desk, pi, nas):
        assert traces_of(secret, node.home.path) == []
        assert read(node.vault / "n.md") == b"# Door\n\nONE\n"


def test_erase_finds_a_text_that_only_this_home_has(tmp_path, stack):
    secret = b"tulip-7-kettle"
    desk, pi = (stack.enter_context(NodeProcess(tmp_path, name)) for name in ("desk", "pi"))
    for data in (b"code " + secret + b"\n", b"code gone\n"):
        save(pi.vault / "n.md", data)
        pi.sync()
    pi.join(desk)
    save(pi.home.memory / "backups/m.md/1.bak", secret)
    save(aside := pi.vault / ".loremesh/replaced/1/n.md", secret)

    def erase(*words):
        command = pi.command("erase", "--text", *words)
        return subprocess.run(command, input=secret, capture_output=True)

    asked = erase()
    assert asked.returncode == 3 and b"would go from earlier-" in asked.stderr
    assert b"memory/backups/m.md/1.bak" in asked.stderr
    assert json.loads(erase("--yes", "--json").stdout)["held"] == [".loremesh/replaced/1/n.md"]
    assert traces_of(secret, pi.home.path) == [str(aside.relative_to(pi.home.path))]
