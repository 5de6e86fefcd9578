"""What a member learns of another's pause, and of a repair that fails there."""

import errno
from datetime import date, timedelta

from node.api import dashboard
from node.memory.workspace.adoption import set_unmoved
from protocol import wire
from protocol.repairs import Repair
from tests.support.inprocess import connected, part, until
from tests.support.nodes import save


async def offers(node, member):
    return (await dashboard.health(node.node))["members"][member.id]["offers"]


async def test_a_pause_reaches_every_member_without_its_path(cluster, monkeypatch):
    monkeypatch.setattr("node.mesh.mesh._CONDITION_SECONDS", 0.02)
    desk, pi, far = await cluster.mesh("desk", "pi", "far")
    await part(pi, far, monkeypatch)
    away = pi.vault.rename(pi.home.path / "away")
    await desk.write("wakes.md", "its vault\n")
    await until(lambda: far.parts.links.condition(pi.id).paused)
    for node in (desk, far):
        status = await node.status()
        assert {peer.name: peer.paused for peer in status.peers if peer.paused} == {"pi": "folder"}
        [note] = status.attention
        assert note.startswith("Sync is paused on pi, as its vault folder is missing")
    assert str(pi.vault) in (await pi.status()).vault.paused
    assert pi.home.path.name.encode() + b"/" not in wire.encode(desk.parts.links[pi.id].hello)
    away.rename(pi.vault)
    await until(lambda: not far.parts.links.condition(pi.id).paused)
    await pi.receives("wakes.md", "its vault\n")


async def test_a_failed_repair_gives_a_cause_that_names_no_file(cluster, monkeypatch):
    desk, pi = await cluster.mesh("desk", "pi")
    (pi.workspace / "memory/archive").rmdir()

    def refuse(path, **options):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    monkeypatch.setattr("node.memory.upkeep.repair.Repairer.create_archive", refuse)
    result = await desk.call("check", member="pi", fix=True)
    assert result["failed"] == {Repair.CREATE_ARCHIVE: "read-only file system"}


async def test_no_repair_is_offered_that_the_member_would_decline(cluster):
    desk, pi = await cluster.node("desk"), await cluster.node("pi", remote_repair=False)
    await desk.stop()
    old = f"{date.today() - timedelta(days=50)}.md"
    save(desk.workspace / "memory" / old, f"# {old.removesuffix('.md')}\n\n- Before adoption\n")
    set_unmoved(desk.home, desk.workspace, {old})
    await pi.join(await desk.start())
    await connected(desk, pi)
    (pi.workspace / "memory/archive").rmdir()
    await desk.call("check", member="pi")
    assert (await offers(desk, pi), await offers(pi, desk)) == ([], [])
    assert (await offers(desk, desk), await offers(pi, pi)) == (["fix"], ["fix"])
    failed = (await pi.call("check", member="desk", fix=True))["failed"]
    assert "from before adoption" in failed[Repair.ARCHIVE_DAILIES]
