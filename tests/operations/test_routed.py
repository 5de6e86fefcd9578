"""Subnets joined by a router, which passes no multicast: Tailscale or WireGuard, in effect."""

from tests.support.network import Namespace
from tests.support.nodes import NodeProcess, all_connected, read, save, wait_for


def subnet(router, number, stack):
    host = Namespace(f"{router.name}-s{number}")
    stack.callback(host.delete)
    router.ip(
        "link", "add", f"to{number}", "up", "type", "veth", "peer", "eth0", "netns", host.name
    )
    router.ip("address", "add", f"10.78.{number}.1/24", "dev", f"to{number}")
    host.ip("link", "set", "eth0", "up")
    move(host, number, 2)
    return host


def move(host, number, last):
    host.address = f"10.78.{number}.{last}"
    host.ip("-4", "address", "flush", "dev", "eth0")
    host.ip("address", "add", f"{host.address}/24", "dev", "eth0")
    host.ip("route", "replace", "default", "via", f"10.78.{number}.1")


def test_a_mesh_forms_from_one_known_address(tmp_path, lan, stack, cli):
    lan.switch.run("sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
    hosts = [subnet(lan.switch, number, stack) for number in (1, 2, 3)]
    desk = stack.enter_context(NodeProcess(tmp_path, "desk", host=hosts[0]))
    laptop = NodeProcess(tmp_path, "laptop", "--peer", f"{desk.host.address}:7466", host=hosts[1])
    pi = NodeProcess(tmp_path, "pi", "--peer", desk.host.address, "--no-mdns", host=hosts[2])
    for node in (laptop, pi):
        stack.callback(node.launch("--join", desk.call("invite")["code"]).stop)
    all_connected(desk, laptop.ready(), pi.ready())
    assert not any(peer["seen_by_mdns"] for peer in desk.status()["peers"])
    assert cli(desk, "doctor")["healthy"]

    desk.stop()
    laptop.stop()
    move(laptop.host, 2, 9)
    save(pi.vault / "a.md", "over the router\n")
    laptop.start()
    wait_for(lambda: read(laptop.vault / "a.md") == b"over the router\n", "sync without desk")
