"""What reaches the peer port, from strangers and from members."""

import asyncio
import gc
import os
import random
import socket
from contextlib import suppress

import aiohttp
import msgspec
import pytest
from msgspec.structs import replace

from node.mesh.trust import tls
from protocol import limits, wire
from protocol.errors import LoremeshError
from protocol.membership import Admission, Rename
from protocol.signing import Identity
from tests.support.inprocess import until

NESTED = b"\x82\xa4type\xa7members\xa7records\x91\x81\xa4body\x81\xa1x" + b"\x91" * 3000 + b"\xc0"
BAD_FRAMES = [
    b"",
    b"\xc1",
    random.Random(1).randbytes(500),
    wire.encode(wire.Members([]))[:-1],
    wire.encode(wire.Beat()) + b"\0",
    wire.encode({"type": "unheard-of"}),
    b"\x82\xa4type\xa7members\xa7records\xdd\xff\xff\xff\xff",
    NESTED,
]


async def still_syncs(desk, pi):
    text = os.urandom(8).hex()
    await desk.write("alive.md", text)
    await pi.receives("alive.md", text)


async def is_closed(reader):
    with suppress(OSError):
        async with asyncio.timeout(5):
            await reader.read()
        return True
    return reader.exception() is not None


async def test_a_stranger_gets_a_refusal_and_nothing_else(cluster, caplog):
    desk, pi = await cluster.mesh("desk", "pi")
    outsider, session = await cluster.node("outsider"), await cluster.session()
    context, base = pi.parts.membership.anonymous_context, f"https://{desk.address}"
    roster, the_link = desk.home.roster.read_bytes(), desk.parts.links[pi.id]

    async def post(action, body):
        async with session.post(f"{base}/{action}", data=body, ssl=context) as response:
            answer = await response.read()
        assert len(answer) < 300 and b"desk" not in answer and pi.id.encode() not in answer
        return response.status

    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await session.ws_connect(f"{base}/link", ssl=context)
    with pytest.raises((aiohttp.ClientError, OSError)):
        own = tls.trust(
            tls.client_context(outsider.home), [tls.certificate_of(desk.parts.membership.identity)]
        )
        await session.ws_connect(f"{base}/link", ssl=own)
    for path in ("", "metrics", "api/status", "../roster.json"):
        assert await post(path, b"") == 404
    for body in BAD_FRAMES:
        assert await post("join", body) == await post("introduce", body) == 400
    assert await post("join", bytes(5000)) == 413
    assert await post("introduce", bytes(70_000)) == 413

    await desk.call("invite")
    key = outsider.parts.membership.identity
    guess = wire.JoinRequest(1, (1, 0, 0), "x", tls.certificate_of(key), bytes(32))
    assert await post("join", wire.encode(guess)) == 200
    own = key.sign("roster", Admission(desk.id, key.id, "x", guess.certificate))
    forged = replace(own, key=pi.parts.membership.identity.public_key)
    assert await post("introduce", wire.encode(wire.Members([forged]))) == 400
    for records in ([own], pi.parts.membership.roster.records):
        assert await post("introduce", wire.encode(wire.Members(records))) == 204

    for tls_context in (None, context):
        for junk in (b"\0\xff" * 99, b"GET /" + b"a" * 99999, b"POST /join HTTP/1.1\r\n\0\r\n\r\n"):
            reader, writer = await asyncio.open_connection(
                "127.0.0.1", desk.node.port, ssl=tls_context
            )
            writer.write(junk)
            assert await is_closed(reader)
            writer.close()
    for target, header, body in [
        (b"/join", b"Content-Length: 99", b"cut short"),
        (b"/join", b"Transfer-Encoding: chunked", b"zz\r\n"),
        (b"/introduce", b"Transfer-Encoding: chunked", b"1\r\nlonger\r\n"),
        (b"/introduce", b"Content-Encoding: gzip\r\nContent-Length: 1", b"x"),
        (b"/join", b"Expect: \xff\r\nContent-Length: 1", b"x"),
        (b"/link", b"Connection: upgrade\r\nUpgrade: websocket", b"\xff" * 99),
        (b"http://[:x/\xff", b"X: y", b""),
        (b"http://x:99999/", b"X: y", b""),
    ]:
        reader, writer = await asyncio.open_connection("127.0.0.1", desk.node.port, ssl=context)
        writer.write(b"POST %b HTTP/1.1\r\nHost: x\r\n%b\r\n\r\n" % (target, header))
        assert await post("", b"") == 404  # by when the head has been read, apart from the body
        writer.write(body)
        await post("", b"")
        writer.close()

    await still_syncs(desk, pi)
    assert desk.home.roster.read_bytes() == roster and desk.parts.links[pi.id] is the_link


async def test_slow_and_silent_connections_are_few_and_brief(cluster, monkeypatch):
    desk, pi, other = await cluster.mesh("desk", "pi", "other")
    puppet, the_link = await cluster.puppet(other), desk.parts.links[pi.id]
    silent = [await asyncio.open_connection("127.0.0.1", desk.node.port) for _ in range(52)]
    assert all([await is_closed(reader) for reader, _ in silent[:20]])
    await puppet.dial(desk)

    monkeypatch.setattr(limits, "STRANGER_SECONDS", 1)
    context = puppet.membership.anonymous_context
    slow = await asyncio.open_connection("127.0.0.1", desk.node.port, ssl=context)
    slow[1].write(b"POST /join HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n")
    await puppet.dial(desk, greet=False)
    assert await is_closed(slow[0]) and await puppet.is_cut_off()
    await still_syncs(desk, pi)
    assert desk.parts.links[pi.id] is the_link
    for _, writer in [*silent, slow]:
        writer.close()


async def test_a_members_bad_message_closes_only_its_link(cluster):
    desk, pi, other = await cluster.mesh("desk", "pi", "other")
    report, roster = other.parts.health.own.opened.signed, desk.home.roster.read_bytes()
    puppet, the_link = await cluster.puppet(other), desk.parts.links[pi.id]

    def records(*bodies):
        return wire.Members([puppet.identity.sign("roster", body) for body in bodies])

    rename = msgspec.to_builtins(Rename(desk.id, "x", 1))
    stranger, deep = Identity(), []
    for _ in range(500):
        deep = [deep]
    for message in [
        *BAD_FRAMES,
        bytes(limits.MESSAGE_BYTES + 1),
        puppet.hello(time=float("nan")),
        wire.Health(replace(report, body=report.body | {"serial": 2**60})),
        wire.Health(puppet.identity.sign("report", {"serial": 2**60})),
        wire.Health(puppet.identity.sign("report", report.body | {"serial": 2**60, "time": 1e99})),
        wire.Members([stranger.sign("roster", rename)]),
        wire.Members([puppet.identity.sign("report", rename | {"name": "y"})]),
        records(rename | {"mesh": pi.id}),
        records(rename | {"more": deep}),
        records(rename | {"more": "x" * limits.MIB}),
        records(Admission(desk.id, stranger.id, "x", b"no certificate")),
        records(Admission(desk.id, stranger.id, "x", tls.certificate_of(Identity()))),
    ]:
        await puppet.dial(desk)
        with suppress(OSError):
            await puppet.send(message)
        assert await puppet.is_cut_off(), str(message)[:200]
    await puppet.dial(desk, greet=False)
    await puppet.send(wire.Beat())
    assert await puppet.is_cut_off()
    await still_syncs(desk, pi)
    assert desk.home.roster.read_bytes() == roster and desk.parts.links[pi.id] is the_link


async def test_replays_and_bad_commits_change_nothing(cluster):
    desk, pi, other = await cluster.mesh("desk", "pi", "other")
    old = other.parts.health.own.opened
    (other.workspace / "SOUL.md").unlink()
    score = (await desk.call("check", member="other"))["score"]
    await still_syncs(desk, pi)
    puppet = await (await cluster.puppet(other)).dial(desk)
    pulse = await puppet.ask(wire.PulseRequest(wait=True))

    await puppet.send(
        wire.Health(old.signed), wire.Reply(99, pulse), wire.Chunk(99, [wire.Part("a" * 40, b"x")])
    )
    checking = asyncio.create_task(desk.call("check", member="other"))
    request = await puppet.next(wire.Request)
    await puppet.send(wire.Reply(request.id, wire.Checked(old.report.statement, [])))
    with pytest.raises(LoremeshError, match="it is a replay"):
        await checking
    assert desk.parts.health.latest[other.id].verdict.score == score < 100

    real = await puppet.ask(wire.Want([]))
    changed = wire.Push([raw.replace(b"alive", b"other") for raw in real.commits], real.blobs)
    await puppet.send(real, changed, wire.Push([b"junk"], [b"junk"]))
    request = await puppet.next(wire.Request)
    await puppet.send(wire.Reply(request.id, changed))
    await until(lambda: "signature" in (desk.parts.replication.trouble(other.id) or ""))
    assert (await desk.parts.replication.peers.pulse()).tips == pulse.tips
    await still_syncs(desk, pi)


async def test_a_flood_is_held_back(cluster, monkeypatch):
    desk, pi, other = await cluster.mesh("desk", "pi", "other")
    puppet, answering = await (await cluster.puppet(other)).dial(desk), []

    async def endless_answer(*arguments):
        answering.append(arguments)
        await asyncio.Future()

    monkeypatch.setattr(desk.parts.replication.answers, "answer", endless_answer)
    before = len(asyncio.all_tasks())
    await puppet.send(*(wire.Request(n, wire.Want([])) for n in range(100)))
    assert (await puppet.next(wire.Reply)).answer == wire.Refused("it is busy")
    assert len(answering) == limits.OPEN_WANTS

    handled, notice = [], desk.mesh.notice
    monkeypatch.setattr(desk.mesh, "notice", lambda *a: (handled.append(a), notice(*a)))
    with socket.create_server(("127.0.0.1", 0)) as hole:
        port = hole.getsockname()[1]
        for n in range(1000):
            hints = wire.Addresses({other.id: [f"127.0.0.{n % 200 + 1}:{port}"]})
            await puppet.send(puppet.hello(spec_version=(1, 9, 0)), wire.BytesRefused(), hints)
        await until(lambda: len(handled) > 300)
        await still_syncs(desk, pi)
        assert len(handled) < 3000 and len(asyncio.all_tasks()) < before + 100
        assert len(desk.node.book.of(other.id)) <= 6


@pytest.mark.parametrize("side", ["dialled", "accepted"])
async def test_a_bug_in_handling_a_message_closes_one_link_and_is_logged(
    cluster, monkeypatch, caplog, side
):
    desk, pi = await cluster.mesh("desk", "pi")
    await desk.call("sync")
    desk_dialled = desk.parts.links[pi.id].dialled
    victim, sender = (desk, pi) if desk_dialled == (side == "dialled") else (pi, desk)
    monkeypatch.setattr(victim.parts.replication, "check_store_soon", lambda: 1 / 0)
    the_link = victim.parts.links[sender.id]
    sender.parts.links[victim.id].send(wire.BytesRefused())
    await the_link.wait_closed()
    assert "ZeroDivisionError" in caplog.text
    caplog.clear()
    await still_syncs(desk, pi)


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
async def test_a_node_stops_cleanly_amid_messages(cluster, monkeypatch):
    desk, other = await cluster.mesh("desk", "other")
    puppet, pushed = await (await cluster.puppet(other)).dial(desk), desk.parts.replication.pushed

    def stop_on_the_first(*arguments):
        if not desk.task.cancelling():
            desk.task.cancel()
        pushed(*arguments)

    monkeypatch.setattr(desk.parts.replication, "pushed", stop_on_the_first)
    await puppet.send(*[wire.Push([], []), wire.Beat()] * 20)
    assert await puppet.is_cut_off()
    await until(desk.task.cancelled)
    gc.collect()  # so that the warning comes here
