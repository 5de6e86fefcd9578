import os
import socket
import time

import pytest

from node.mesh.transport.listener import open_port
from node.mesh.trust import tls
from node.mesh.trust.members import load_roster
from protocol import invitation, limits, wire
from protocol.errors import LoremeshError
from protocol.membership import Admission
from protocol.signing import Identity
from tests.support.inprocess import connected, until


def admission_by(puppet):
    newcomer = Identity()
    mesh, certificate = puppet.membership.roster.mesh, tls.certificate_of(newcomer)
    record = Admission(mesh, newcomer.id, "accomplice", certificate)
    return newcomer.id, puppet.identity.sign("roster", record)


async def test_a_wrong_used_or_expired_code_is_refused_with_its_reason(cluster):
    desk, pi, late = [await cluster.node(name) for name in ("desk", "pi", "late")]
    used, expired = [(await desk.call("invite"))["code"] for _ in range(2)]
    await pi.call("join", code=used.lower().replace("-", " "), at=desk.address)
    desk.parts.invitations._clock = lambda: time.time() + limits.INVITATION_SECONDS + 1
    for code, reason in [
        (used[:-1], "mistyped or missing"),
        (invitation.make_code(desk.id, os.urandom(20)), "code is wrong, or its node has restarted"),
        ((await pi.call("invite"))["code"], "another node issued it"),
        (used, "already used"),
        (expired, "has expired"),
    ]:
        with pytest.raises(LoremeshError, match=reason):
            await late.call("join", code=code, at=desk.address)
    assert (desk.members, late.members) == ({desk.id, pi.id}, {late.id})
    listed = (await desk.call("invitations"))["invitations"]
    assert [(each.state, each.joined) for each in listed] == [("expired", None), ("used", "pi")]
    assert listed[1].refusal.startswith("late was told: That code was already used")
    with pytest.raises(LoremeshError, match="in a mesh already"):
        await pi.join(late)


async def test_a_removal_cuts_off_at_once_or_at_first_contact(cluster):
    desk, pi, away, laptop = await cluster.mesh("desk", "pi", "away", "laptop")
    await laptop.write("work.md", "past work\n")
    await desk.receives("work.md", "past work\n")
    await away.stop()
    await desk.call("remove", member="laptop")
    assert laptop.id not in desk.parts.links
    await until(lambda: laptop.id not in pi.members | laptop.members)
    assert "was removed" in (await laptop.status()).attention[0]
    with pytest.raises(LoremeshError, match="was removed"):
        await laptop.call("invite")

    await desk.write("later.md", "after\n")
    await laptop.write("void.md", "after\n")
    await away.start()
    await away.receives("later.md", "after\n")
    assert away.members == {desk.id, pi.id, away.id}
    await desk.call("sync")
    assert not (laptop.vault / "later.md").exists()
    assert not any((node.vault / "void.md").exists() for node in (desk, pi, away))

    old_id = laptop.id
    await laptop.join(pi)
    await connected(desk, pi, away, laptop)
    await laptop.receives("later.md", "after\n")
    assert laptop.id != old_id
    await laptop.receives("work.md", "past work\n")
    assert (await laptop.call("log", path="work.md")).commits[0].node.startswith("laptop")


async def test_what_a_thief_signs_is_void_once_the_removal_arrives(cluster):
    desk, away, laptop = await cluster.mesh("desk", "away", "laptop")
    thief = await cluster.puppet(laptop)
    await away.stop()
    await desk.call("remove", member="laptop")
    accomplice, admission = admission_by(thief)
    session, context = await cluster.session(), thief.membership.anonymous_context
    before = desk.home.roster.read_bytes()
    body = wire.encode(wire.Members([admission]))
    await session.post(f"https://{desk.address}/introduce", data=body, ssl=context)
    assert desk.home.roster.read_bytes() == before
    link = await session.get(f"https://{desk.address}/link", ssl=thief.membership.client_context)
    assert link.status == 410

    await desk.stop()
    await away.start()
    await thief.dial(away)
    coup = thief.identity.sign("roster", thief.membership.roster.removal(away.id))
    await thief.send(wire.Members([admission, coup]))
    await until(lambda: away.members == {desk.id, laptop.id, accomplice})
    await desk.start()
    await until(lambda: away.members == {desk.id, away.id}, "the removal to void both")
    await connected(desk, away)
    assert desk.members == {desk.id, away.id}


async def test_twins_in_name_rename_and_leave(cluster):
    desk, first, second = await cluster.mesh("desk", "pi", "pi")
    labels = {peer.label for peer in (await desk.status()).peers}
    assert labels == {f"pi ({first.id[:6]})", f"pi ({second.id[:6]})"}
    with pytest.raises(LoremeshError, match="more than one member"):
        await desk.call("remove", member="pi")
    assert (await desk.call("check", member=second.id[:8]))["subject_id"] == second.id

    await second.call("rename", name="attic")
    await until(lambda: desk.parts.membership.roster.label(second.id) == "attic")
    assert load_roster(desk.home).label(first.id) == "pi"

    await desk.write("kept.md", "kept\n")
    await first.receives("kept.md", "kept\n")
    left = await desk.call("leave")
    assert left["told"] and desk.members == {left["id"]} != {left["old_id"]}
    await until(lambda: first.members == second.members == {first.id, second.id})
    await second.write("on.md", "without the founder\n")
    await first.receives("on.md", "without the founder\n")
    assert (desk.vault / "kept.md").exists() and not (desk.vault / "on.md").exists()


async def test_a_newcomer_introduces_itself_when_its_inviter_has_gone(cluster):
    desk, away = await cluster.mesh("desk", "away")
    await away.stop()
    new = await cluster.node("new")
    await new.join(desk)
    await until(lambda: new.node.book.of(away.id))
    await desk.stop()
    await away.start()
    await connected(away, new)


def test_a_taken_port_is_named_or_passed_over():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        taken = holder.getsockname()[1]
        with pytest.raises(LoremeshError, match=f"Port {taken} is taken"):
            open_port("127.0.0.1", taken, None)
        with open_port("127.0.0.1", 0, taken) as other:
            assert other.getsockname()[1] != taken
    with open_port("127.0.0.1", 0, taken) as again:
        assert again.getsockname()[1] == taken
