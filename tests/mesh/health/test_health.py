import random
import re
import shutil
from datetime import date

import msgspec
import pytest

from node.mesh.health import reports as archive
from node.mesh.transport.link import Link
from protocol import wire
from protocol.errors import LoremeshError
from protocol.repairs import Repair
from protocol.reports import open_report
from tests.support.inprocess import connected, until
from tests.support.nodes import save


def today(node):
    return node.workspace / f"memory/{date.today()}.md"


def spec_of(node):
    return (node.workspace / "MEMORY_SPEC.md").read_text()


async def declare(node, version):
    text = re.sub(r"(Version:\W*)[\d.]+", rf"\g<1>{version}", spec_of(node), count=1)
    save(node.workspace / "MEMORY_SPEC.md", text)
    await node.recheck()


async def test_quarantine_stops_sync_both_ways_but_not_checks_or_repairs(cluster, tmp_path):
    desk, pi = await cluster.mesh("desk", "pi")
    await desk.call("sync")
    shutil.move(pi.workspace, tmp_path / "sound")
    (pi.workspace / "memory").mkdir(parents=True)
    assert (await desk.call("check", member="pi"))["score"] < 50
    assert desk.parts.links.state(pi.id) == (await pi.status()).node.state == "quarantined"
    await desk.write("desk.md", "from desk\n")
    await pi.write("pi.md", "from pi\n")
    for asker, asked in ((desk, pi), (pi, desk)):
        with pytest.raises(LoremeshError, match="quarantined"):
            await asker.parts.links[asked.id].ask(wire.Want([]), wire.Push)
    assert Repair.CREATE_DAILY in (await desk.call("check", member="pi", fix=True))["repaired"]
    assert (await pi.call("check", member="desk"))["score"] == 100
    assert not (pi.vault / "desk.md").exists() and not (desk.vault / "pi.md").exists()

    shutil.copytree(tmp_path / "sound", pi.workspace, dirs_exist_ok=True)
    await pi.recheck()
    await pi.receives("desk.md", "from desk\n")
    await desk.receives("pi.md", "from pi\n")


async def test_a_fix_is_made_only_where_remote_repair_is_on(cluster):
    desk, pi = await cluster.node("desk"), await cluster.node("pi", remote_repair=False)
    await pi.join(desk)
    for node in (desk, pi):
        today(node).unlink()
    assert (await pi.call("check", member="desk"))["score"] < 100
    fixed = await pi.call("check", member="desk", fix=True)
    assert (fixed["repaired"], fixed["score"]) == ([Repair.CREATE_DAILY], 100)
    opened = open_report(fixed["report"])
    assert (opened.subject_id, opened.checker_id) == (desk.id, pi.id)

    with pytest.raises(LoremeshError, match="turned remote repair off"):
        await desk.call("check", member="pi", fix=True)
    as_the_owner = wire.CheckRequest(pi.id, pi.id, "nonce", list(Repair))
    with pytest.raises(LoremeshError, match="turned remote repair off"):
        await desk.parts.links[pi.id].ask(as_the_owner, wire.Checked)
    assert not today(pi).exists()
    assert (await pi.call("check", member="pi", fix=True))["score"] == 100


async def test_reports_spread_outlive_a_restart_and_are_bounded(cluster, monkeypatch):
    monkeypatch.setattr(archive, "KEPT_PER_NODE", 3)
    desk, pi, away = await cluster.mesh("desk", "pi", "away")
    await away.stop()
    (pi.workspace / "SOUL.md").unlink()
    score = (await pi.recheck())["score"]
    await until(lambda: desk.parts.health.latest[pi.id].verdict.score == score < 100)
    for _ in range(5):
        await desk.call("check", member="pi")
    rows = (await desk.call("reports", member="pi"))["reports"]
    assert [row["checker"] for row in rows].count("desk") == 3

    await pi.stop()
    await desk.stop()
    await desk.start()
    await away.start()
    await connected(desk, away)
    await until(lambda: away.parts.health.latest[pi.id].verdict.score == score)
    for node in (desk, away):
        [row] = [peer for peer in (await node.status()).peers if peer.name == "pi"]
        assert (row.state, row.score) == ("offline", score)
    with pytest.raises(LoremeshError, match="pi is offline"):
        await desk.call("check", member="pi")

    await desk.stop()
    with desk.home.reports.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 8192)
    await desk.start()
    await until(lambda: pi.id in desk.parts.health.latest, "a damaged archive to fill again")


async def test_only_a_newer_minor_spec_spreads_and_only_once(cluster, monkeypatch):
    desk, pi = await cluster.mesh("desk", "pi")
    strict = await cluster.node("strict", remote_repair=False)
    await strict.join(desk)
    await connected(desk, pi, strict)
    asked, ask = [], Link.ask
    monkeypatch.setattr(Link, "ask", lambda link, *rest: asked.append(rest[0]) or ask(link, *rest))

    async def desk_declares(*version):
        await declare(desk, ".".join(map(str, version)))
        links = [node.parts.links[desk.id] for node in (pi, strict)]
        await until(lambda: all(link.hello.spec_version == version for link in links))

    await desk_declares(1, 0, 7)
    assert wire.SpecRequest() not in asked
    original = spec_of(pi)
    await desk_declares(1, 1, 0)
    await until(lambda: pi.parts.health.spec_version == (1, 1, 0))
    assert spec_of(pi) == spec_of(desk) and asked.count(wire.SpecRequest()) == 1

    save(pi.workspace / "MEMORY_SPEC.md", original)
    await pi.recheck()
    await until(lambda: not pi.parts.health._following)
    assert spec_of(pi) == original, "what its owner rolled back stays so"

    asked.clear()
    await desk_declares(2, 5, 0)
    assert pi.parts.links.state(desk.id) == "incompatible" and wire.SpecRequest() not in asked
    assert spec_of(pi) == spec_of(strict) == original


def plant(workspace, mark, chance):
    """Marker text in each private file, and in titles, tags, ids and file names."""
    day = date.today()
    additions = {
        "MEMORY.md": f"\n## {mark()}\n- {mark()} is on ({day})\n- {mark()} (2020-01-01)\n",
        "memory/active-tasks.md": "".join(
            f"\n- task_id: {mark()}\n  title: {mark()}\n  status: {status}\n  owner: {mark()}\n"
            f"  updated_at: 2020-01-01T00:00:00Z\n  artifacts:\n    - {mark()}.md\n"
            for status in ("running", mark())
        ),
        "memory/predictions.md": f"\n## 2020-01-01 {mark()}\n**Confidence:** {mark()}\n",
        ".learnings/lessons.md": f"\n- [{mark()}] {mark()} ({day})\n",
        ".learnings/ERRORS.md": f"\n## {mark()}\n**Status:** pending\n",
        "AGENTS.md": f"\nRun bin/{mark()} first.\n",
        "memory/2020-01-02.md": f"# {mark()}\n",
        f"memory/{mark()}.md": mark(),
        f"bin/{mark()}": mark(),
        "USER.md": mark(),
    }
    for name, text in additions.items():
        with (workspace / name).open("a") as file:
            file.write(text)
    files = sorted(p for p in workspace.rglob("*.md") if p.is_file() and "SPEC" not in p.name)
    for path in files:
        with path.open("ab") as file:
            file.write(f"\n{mark()}\n".encode() + chance.choice([b"", b"", b"\xff\xfe"]))
    victim = chance.choice(files)
    victim.unlink()
    victim.symlink_to(f"{mark()}.md")


async def test_no_private_text_crosses_a_link(cluster, monkeypatch):
    crossed, decode = [], wire.decode
    monkeypatch.setattr(wire, "decode", lambda data, how: crossed.append(data) or decode(data, how))
    desk, pi = await cluster.mesh("desk", "pi")
    for seed in range(6):
        chance = random.Random(seed)
        subject, checker = chance.sample([desk, pi], 2)
        plant(subject.workspace, lambda c=chance: f"zqmark{c.randrange(10**6)}", chance)
        await checker.call("check", member=subject.id, fix=True)
        steward = subject.node.steward
        await steward.call(lambda s=steward: s.upkeep._maintain(0))
        subject.parts.health.observed(await steward.observe(), always=True)
        await checker.parts.links[subject.id].ask(wire.SpecRequest(), wire.SpecText)
        await subject.write(f"{seed}.md", "public words\n")
        await checker.call("check", member=subject.id)

    async def fail():
        raise OSError(13, "Permission denied", "memory/zqmark.md")

    monkeypatch.setattr(pi.node.steward, "observe", fail)
    with pytest.raises(LoremeshError, match="its log says why"):
        await desk.call("check", member="pi")
    (pi.workspace / "MEMORY_SPEC.md").unlink()
    save(pi.workspace / "own.md", "Version: 1.0.0\nzqmark\n")
    (pi.workspace / "MEMORY_SPEC.md").symlink_to("own.md")
    with pytest.raises(LoremeshError, match="no MEMORY_SPEC"):
        await desk.parts.links[pi.id].ask(wire.SpecRequest(), wire.SpecText)

    kinds = {msgspec.msgpack.decode(data).get("type") for data in crossed}
    assert {"hello", "members", "health", "request", "reply"} <= kinds
    assert any(b"public words" in data for data in crossed)
    assert not [data for data in crossed if b"zqmark" in data.lower()]
    assert not [data for data in crossed if bytes(pi.home.path.parent) in data]


async def test_lost_memory_needs_attention_on_every_node(cluster):
    desk, pi = await cluster.mesh("desk", "pi")
    await pi.call("sync")
    for lose, words in (
        (lambda: (pi.workspace / "MEMORY.md").write_text(""), "lost a memory file"),
        (lambda: shutil.rmtree(pi.workspace), "workspace"),
    ):
        lose()
        score = (await pi.recheck())["score"]
        await until(lambda score=score: desk.parts.health.latest[pi.id].verdict.score == score)
        for node in (desk, pi):
            [line] = (await node.status()).attention
            assert words in line
