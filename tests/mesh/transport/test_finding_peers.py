import asyncio
import random
import socket

from aiohttp import web
from zeroconf import DNSOutgoing, ServiceInfo

from node.home import Home
from node.mesh.transport.addresses import AddressBook
from node.mesh.transport.discovery import SERVICE, Sighting
from protocol import wire
from tests.support.inprocess import connected, until

ELSEWHERE = "192.0.2.1:7466"  # only ever compared, never dialled


def test_a_node_on_loopback_dials_elsewhere_only_where_it_was_told_to_join(tmp_path):
    book = AddressBook(Home(tmp_path))
    book.reached("pi", ELSEWHERE)
    book.heard_of("pi", ["pi.example:1", "[::1]:2", "no address"], over_loopback=True)
    book.heard_of("pi", ["127.0.0.1:3"], over_loopback=False)
    assert book.to_dial("pi") == [ELSEWHERE, "pi.example:1", "[::1]:2"]
    book.save()

    book = AddressBook(Home(tmp_path))
    book.keep_to_loopback()
    assert book.to_dial("pi") == ["[::1]:2"]
    book.reached("pi", ELSEWHERE)
    book.keep_to_loopback()
    book.save()

    book = AddressBook(Home(tmp_path))
    book.keep_to_loopback()
    assert book.to_dial("pi") == [ELSEWHERE, "[::1]:2"]


async def test_hints_lead_neither_off_loopback_nor_to_endless_dials(cluster, monkeypatch):
    desk, pi, other = await cluster.mesh("desk", "pi", "other")
    await pi.stop()
    dialled = []

    async def hang(mesh, session, address):
        dialled.append(address)
        await asyncio.Future()

    monkeypatch.setattr(desk.parts.dialer, "_dial", hang)
    other.parts.links[desk.id].send(wire.Addresses({pi.id: [ELSEWHERE, "127.0.0.1:9"]}))
    await until(lambda: "127.0.0.1:9" in dialled)
    assert ELSEWHERE in desk.node.book.of(pi.id) and ELSEWHERE not in dialled
    desk.node.discovery.sightings["x"] = Sighting(pi.id, [f"127.0.0.1:{n}" for n in range(10, 999)])
    desk.parts.dialer.wake()
    await until(lambda: len(dialled) > 10)
    assert len(dialled) <= 16


async def test_the_address_of_an_inbound_link_is_remembered(cluster):
    desk, pi = await cluster.mesh("desk", "pi")
    await desk.stop()
    assert AddressBook(desk.home).of(pi.id) == [pi.address]
    await pi.stop()
    pi.home.addresses.write_text(f'{{"own_port": {pi.node.port}}}')
    await connected(await pi.start(), await desk.start())


async def test_a_redirect_is_not_followed(cluster):
    _, pi = await cluster.mesh("desk", "pi")
    context, paths = pi.parts.membership.server_context, []
    await pi.stop()

    async def redirect(request):
        paths.append(request.path)
        return web.Response(status=307, headers={"Location": "/elsewhere"})

    runner = web.ServerRunner(web.Server(redirect))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", pi.node.port, ssl_context=context).start()
    await until(lambda: len(paths) >= 2)
    await runner.cleanup()
    assert set(paths) == {"/link"}


def announcement(label, node, port, host="127.0.0.1"):
    info = ServiceInfo(
        SERVICE,
        f"{label}.{SERVICE}",
        port,
        properties={"id": node},
        server=f"{label}.local.",
        parsed_addresses=[host],
    )
    packet = DNSOutgoing(0x8400)
    for record in (info.dns_pointer(), info.dns_service(), info.dns_text(), *info.dns_addresses()):
        packet.add_answer_at_time(record, 0)
    return packet.packets()[0]


async def test_junk_mdns_is_dropped_and_nothing_is_sent_off_loopback(cluster):
    desk, chance = await cluster.node("desk", mdns=True), random.Random(1)
    discovery, claimed = desk.node.discovery, "c" * 32
    await until(lambda: discovery._advertised)
    packets = [announcement(f"many{n}", claimed, n + 1) for n in range(20)]
    packets += [
        announcement("far", "d" * 32, 9, host="192.0.2.1"),
        announcement("portless", "d" * 32, 0),
        announcement("bytes", b"\xff" * 32, 9),
        announcement("nameless", None, 9),
    ]
    for n in range(100):
        damaged = bytearray(announcement(f"junk{n}", "not an id", 9))
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        packets.append(damaged[: chance.choice([None, chance.randrange(len(damaged))])])
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.bind(("127.0.0.1", 0))
        sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1"))
        sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 0)
        for packet in [*packets, announcement("last", "e" * 32, 9)]:
            sender.sendto(packet, ("224.0.0.251", 5353))
            await asyncio.sleep(0.001)

    def seen():
        return [sighting.node for sighting in discovery.sightings.values()]

    await until(lambda: "e" * 32 in seen())
    assert seen().count(claimed) == 4 and "d" * 32 not in seen()

    class Answer:
        sent = 0

        def packets(self):
            self.sent += 1
            return []

    for host, count in (("192.0.2.1", 0), ("127.0.0.1", 1)):
        discovery._zeroconf.zeroconf.async_send(answer := Answer(), host)
        assert answer.sent == count
    await discovery.ask_again()
    assert (await desk.status()).node.mdns_trouble is None
