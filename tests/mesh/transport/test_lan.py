"""Real processes in network namespaces on a bridge, with default settings and real mDNS."""

import json
import shutil
import signal

import pytest

from tests.support.needs import need
from tests.support.nodes import NodeProcess, all_connected, read, save, start_mesh, tree, wait_for


@pytest.fixture
def node(lan, tmp_path):
    return lambda name, *options: NodeProcess(tmp_path, name, *options, host=lan.host())


def arrives(path, content, *nodes):
    wait_for(lambda: all(read(node.vault / path) == content for node in nodes), path)


def declare(node, version):
    spec = node.workspace / "MEMORY_SPEC.md"
    lines = spec.read_text().splitlines()
    spec.write_text(
        "\n".join(f"Version: {version}" if line.startswith("Version:") else line for line in lines)
    )


def test_three_nodes_pair_check_and_sync_beside_a_second_mesh(node, stack, tmp_path):
    need("ssh-keygen")  # git verifies signatures with it
    desk, laptop, pi, stranger = map(node, ("desk", "laptop", "pi", "stranger"))
    save(desk.vault / "before.md", "there before the mesh\n")
    for each in (desk, stranger):
        stack.callback(each.launch().stop)
    code = desk.ready().json("invite")["code"]
    stack.callback(laptop.start("--join", code.lower()).stop)
    assert "already used" in stranger.ready().run("join", code, code=3).stderr
    assert "wrong" in stranger.run("join", code[:-1] + "AB"[code[-1] == "A"], code=3).stderr
    stack.callback(pi.start("--join", laptop.call("invite")["code"]).stop)
    all_connected(desk, laptop, pi)
    arrives("before.md", b"there before the mesh\n", laptop, pi)

    save(pi.vault / "a/note.md", "created\n")
    arrives("a/note.md", b"created\n", desk, laptop)
    save(desk.vault / "a/note.md", "edited\n")
    arrives("a/note.md", b"edited\n", pi, laptop)
    (laptop.vault / "a").rename(laptop.vault / "b")
    (laptop.vault / "before.md").unlink()
    save(desk.vault / "photo.jpg", photo := bytes(range(256)) * 20_000)
    save(desk.vault / ".obsidian/secret.json", "token")
    (desk.vault / "link.md").symlink_to(desk.workspace / "MEMORY.md")
    assert sorted(pi.json("sync")["peers"]) == ["desk", "laptop"]
    assert tree(pi.vault) == tree(laptop.vault) == {"b/note.md": b"edited\n", "photo.jpg": photo}
    assert not (pi.vault / ".obsidian").exists()

    report = desk.json("check", "pi", "--output", tmp_path / "pi.json")
    assert (report["subject"], report["checker"], report["score"]) == ("pi", "desk", 100)
    assert laptop.json("verify", tmp_path / "pi.json")["from_this_mesh"]
    changed = json.loads((tmp_path / "pi.json").read_text())
    changed["body"]["subject"] = "laptop"
    (tmp_path / "pi.json").write_text(json.dumps(changed))
    assert "changed after signing" in laptop.run("verify", tmp_path / "pi.json", code=3).stderr
    assert [r["score"] for r in pi.json("check", "--all")["reports"]] == [100] * 3

    commits = [each.status()["vault"]["commits"] for each in (desk, laptop, pi)]
    for each in (desk, laptop, pi):
        each.sync()
        each.stop(signal.SIGINT)
        each.git("fsck", "--strict")
        each.git(
            "verify-commit",
            each.git("rev-list", "--no-merges", "-1", "--grep=Save", "main").strip(),
        )
    assert (stranger.status()["peers"], tree(stranger.vault)) == ([], {})
    for each in (desk, laptop, pi):
        each.launch()
    all_connected(desk.ready(), laptop.ready(), pi.ready())
    desk.sync()
    assert [each.status()["vault"]["commits"] for each in (desk, laptop, pi)] == commits


def test_links_come_back_after_a_pulled_cable_a_new_address_and_a_crash(node, stack):
    desk, laptop, pi = start_mesh(stack, [node("desk"), node("laptop"), node("pi")], by_mdns=True)
    save(desk.vault / "n.md", "base\n")
    desk.sync()
    pi.host.unplug()
    save(pi.vault / "n.md", "earlier, offline\n")
    wait_for(lambda: desk.states()["pi"] == pi.states()["desk"] == "offline")
    assert "offline" in desk.run("check", "pi", code=3).stderr
    save(desk.vault / "n.md", "later\n")
    pi.host.plug_in()
    arrives("n.md", b"later\n", laptop, pi)
    [conflict] = wait_for(lambda: laptop.call("conflicts")["conflicts"])
    lost = next(version["commit"] for version in conflict["versions"] if version["node"] == "pi")
    assert laptop.run("show", "n.md", "--at", lost).stdout == "earlier, offline\n"

    for number, each in enumerate((desk, laptop, pi), 101):
        each.host.move_to(number)
    save(pi.vault / "moved.md", "found again\n")
    arrives("moved.md", b"found again\n", desk, laptop)

    laptop.stop(signal.SIGKILL)
    save(laptop.vault / "off.md", "saved while stopped\n")
    laptop.start()
    arrives("off.md", b"saved while stopped\n", desk, pi)
    all_connected(desk, laptop, pi)


def test_a_member_relays_and_a_newcomer_introduces_itself(node, stack):
    desk, laptop, pi = node("desk"), node("laptop"), node("pi")
    start_mesh(stack, [desk, laptop], by_mdns=True)
    laptop.stop()
    stack.callback(pi.start("--join", desk.call("invite")["code"]).stop)
    desk.stop()
    all_connected(laptop.start(), pi)

    for each in (laptop, pi):
        each.host.isolate()
    pi.stop(signal.SIGKILL)
    all_connected(desk.start(), pi.start())
    all_connected(desk, laptop)
    save(pi.vault / "n.md", "by way of desk\n")
    save(laptop.vault / "big.bin", big := b"\0" * 3_000_000)
    arrives("n.md", b"by way of desk\n", laptop)
    arrives("big.bin", big, pi)
    rows = {peer["name"]: peer for peer in pi.status()["peers"]}
    assert (rows["laptop"]["relayed_by"], rows["laptop"]["score"]) == ("desk", 100)
    assert pi.call("check", member="laptop")["subject"] == "laptop"


def test_another_major_version_stops_everything_until_it_matches(node, stack):
    desk, laptop, pi = node("desk"), node("laptop"), node("pi", "--no-remote-repair")
    start_mesh(stack, [desk, laptop], by_mdns=True)
    stack.callback(pi.start().stop)
    declare(pi, "2.0.0")
    declare(laptop, "2.0.0")
    code = desk.call("invite")["code"]
    refusal = pi.run("join", code, code=3).stderr
    assert all(word in refusal for word in ("incompatible", "2.0.0", "1.0.0", "same major"))
    wait_for(lambda: desk.states() == {"laptop": "incompatible"})
    assert (laptop.states(), laptop.status()["node"]["state"]) == (
        {"desk": "incompatible"},
        "incompatible",
    )
    shown = desk.run("status").stdout
    assert "laptop runs MEMORY_SPEC 2.0.0 and this node runs 1.0.0" in shown
    assert "pi runs MEMORY_SPEC 2.0.0" in shown
    assert "2.0.0" in desk.run("check", "laptop", code=3).stderr
    save(desk.vault / "n.md", "held up\n")
    assert (desk.sync()["peers"], tree(laptop.vault)) == ([], {})

    declare(pi, "1.0.3")
    declare(laptop, "1.2.0")
    pi.run("join", code)
    all_connected(desk, laptop, pi)
    arrives("n.md", b"held up\n", laptop, pi)
    wait_for(lambda: desk.status()["node"]["spec_version"] == "1.2.0")
    assert pi.status()["node"]["spec_version"] == "1.0.3"
    assert desk.status()["attention"] == []


def test_a_cloned_machine_is_noticed_and_gets_a_new_key(node, stack):
    desk, clone = node("desk"), node("clone")
    desk.run("init")
    shutil.copytree(desk.home.path, clone.home.path)
    for each in (desk, clone):
        stack.callback(each.launch().stop)
    wait_for(lambda: "loremesh leave" in "".join(clone.ready().status()["attention"]))
    clone.run("leave")
    clone.join(desk.ready(), by_mdns=True)
    all_connected(desk, clone)
