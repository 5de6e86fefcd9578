"""A read-only member among real nodes, as it is released and with its own checks taken out."""

import re
from datetime import date

import pytest

from node.mesh.transport.link import RequestRefusedError
from node.mesh.transport.pairing import post
from node.mesh.trust import tls
from protocol import wire
from protocol.errors import LoremeshError
from protocol.membership import Admission
from protocol.repairs import Repair
from protocol.signing import Identity
from tests.support.inprocess import connected, part, until
from tests.support.nodes import save, tree


@pytest.fixture
async def mesh(cluster):
    desk, pi = await cluster.mesh("desk", "pi")
    await desk.write("a.md", "from desk\n")
    web = await cluster.node("web")
    assert (await web.join(desk, read_only=True))["read_only"]
    await connected(desk, pi, web)
    await web.receives("a.md", "from desk\n")
    return desk, pi, web


async def declare(node, version):
    spec = node.workspace / "MEMORY_SPEC.md"
    save(spec, re.sub(r"(Version:\W*)[\d.]+", rf"\g<1>{version}", spec.read_text(), count=1))
    await node.recheck()


async def heard_all_from(sender, node):
    """A link keeps its order, so an answer shows that all before the question was handled."""
    await sender.parts.links[node.id].ask(wire.PulseRequest(wait=True), wire.Pulse)


async def test_it_reads_checks_relays_and_says_what_it_cannot_do(mesh, monkeypatch):
    desk, pi, web = mesh
    for node in mesh:
        status = await node.status()
        roles = {row.name: row.role for row in (status.node, *status.peers)}
        assert roles == {"desk": "writer", "pi": "writer", "web": "read-only"}
    (web.workspace / f"memory/{date.today()}.md").unlink()
    assert (await desk.call("check", member="web", fix=True))["repaired"] == [Repair.CREATE_DAILY]
    assert (await web.call("check", member="desk"))["score"] == 100
    for operation, arguments in [
        ("invite", {"read_only": True}),
        ("remove", {"member": "pi"}),
        ("check", {"member": "pi", "fix": True}),
    ]:
        with pytest.raises(LoremeshError, match="This node is a read-only member, so it cannot"):
            await web.call(operation, **arguments)

    assert [node.home.read_only.exists() for node in mesh] == [False, False, True]

    await part(desk, pi, monkeypatch)
    await web.write("a.md", "mine\n")
    await pi.write("a.md", "from pi\n")
    await desk.receives("a.md", "from pi\n")
    assert (await desk.call("check", member="pi"))["score"] == 100
    assert tree(web.vault) == {"a.md": b"mine\n"}

    await web.call("leave")
    await until(lambda: len(desk.members) == 2)
    await web.call("sync")
    assert ((await web.status()).vault.held, web.home.read_only.exists()) == (0, False)


async def test_the_others_refuse_a_modified_one(mesh):
    await it_cannot_admit_remove_or_promote_itself(*mesh)
    await it_cannot_repair_or_spread_its_spec(*mesh)
    await it_cannot_edit_or_erase(*mesh)


async def it_cannot_edit_or_erase(desk, pi, web):
    await desk.write("old.md", "the first version\n")
    await desk.write("old.md", "the second version\n")
    await desk.call("sync")
    before = await desk.parts.worker.call(lambda vault: vault.tips())
    web.parts.worker.vault._parts.author.read_only = False
    assert (await web.parts.worker.call(lambda vault: vault.erase(None, "old.md"))).commit
    await web.write("a.md", "pushed\n")
    for node in (desk, pi):  # each is pushed the commit, and then fetches it
        peer = node.parts.replication.peers[web.id]
        assert "it is read-only" in await until(lambda peer=peer: peer.trouble)
        assert await node.parts.worker.call(lambda vault: vault.tips()) == before
        assert await node.parts.worker.call(lambda vault: vault.erasures()) == []
    await desk.write("b.md", "the rest go on\n")
    await pi.receives("b.md", "the rest go on\n")
    assert tree(desk.vault)["a.md"] == tree(pi.vault)["a.md"] == b"from desk\n"


async def it_cannot_admit_remove_or_promote_itself(desk, pi, web):
    identity, roster, friend = (
        web.parts.membership.identity,
        web.parts.membership.roster,
        Identity(),
    )
    records = [
        Admission(roster.mesh, friend.id, "friend", tls.certificate_of(friend)),
        Admission(roster.mesh, web.id, "web", tls.certificate_of(identity)),
        roster.removal(pi.id),
    ]
    message = wire.Members([identity.sign("roster", record) for record in records])
    before = desk.home.roster.read_bytes()
    web.parts.links[desk.id].send(message)
    await post(desk.address, "introduce", message, web.parts.membership.anonymous_context)
    await heard_all_from(web, desk)
    assert desk.home.roster.read_bytes() == before


async def it_cannot_repair_or_spread_its_spec(desk, pi, web):
    (daily := desk.workspace / f"memory/{date.today()}.md").unlink()
    for through, checker in ((desk, web), (desk, pi), (pi, web)):
        request = wire.CheckRequest(desk.id, checker.id, "nonce", [Repair.CREATE_DAILY])
        with pytest.raises(RequestRefusedError, match="read-only member"):
            await web.parts.links[through.id].ask(request, wire.Checked)
    assert not daily.exists()

    await declare(web, "1.5.0")
    await until(lambda: desk.parts.links[web.id].hello.spec_version == (1, 5, 0))
    await declare(pi, "1.1.0")
    await until(lambda: desk.parts.health.spec_version != (1, 0, 0))
    assert desk.parts.health.spec_version == pi.parts.health.spec_version == (1, 1, 0)


async def test_a_removed_key_does_not_let_it_write_and_its_past_edits_still_pass(mesh, cluster):
    desk, pi, web = mesh
    await pi.write("b.md", "before its removal\n")
    await desk.receives("b.md", "before its removal\n")
    await desk.call("remove", member="pi")
    await desk.write("c.md", "after\n")
    await web.receives("c.md", "after\n")
    author = web.parts.worker.vault._parts.author
    author.read_only, author._identity = False, tls.load_identity(pi.home)
    await web.write("a.md", "signed with the old key\n")
    assert "it is read-only" in await until(lambda: desk.parts.replication.peers[web.id].trouble)

    new = await cluster.node("new")
    desk.parts.worker.vault.tips = list  # so that only web has history to offer
    await new.join(desk)
    await new.receives("b.md", "before its removal\n")
    await new.receives("c.md", "after\n")
    assert tree(new.vault) == tree(desk.vault)
    assert tree(desk.vault)["a.md"] == b"from desk\n"
