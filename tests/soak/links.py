"""Faults of the network. Each lasts for a `with` block."""

import json
import subprocess
from contextlib import ExitStack, contextmanager

from tests.support.nodes import wait_for


@contextmanager
def partition(hosts, others):
    """By hardware address, which outlasts a change of IP address."""
    with ExitStack() as stack:
        for side, far in ((hosts, others), (others, hosts)):
            addresses = ", ".join(map(_hardware_address, far))
            for host in side:
                stack.enter_context(_dropping(host, "partition", f"ether saddr {{ {addresses} }}"))
        yield


def loss(host, percent):
    return _dropping(host, "loss", f"numgen random mod 100 < {percent}")


def silence_after(host, count):
    """Nothing more reaches the host once it has received this many bytes."""
    return _dropping(host, "silence", f"quota over {count} bytes")


@contextmanager
def delay(host, milliseconds, scratch):
    """Leads the host's link through wirefilter, as not every kernel has netem."""
    switch, hub = host.switch, scratch / f"{host.port}.hub"
    near, far, bridge = (f"{host.port}{ending}" for ending in ("a", "b", "br"))
    with ExitStack() as stack, (scratch / "delay.out").open("a") as log:

        def start(*words):
            command = [*switch.prefix, *map(str, words)]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        switch.ip("link", "add", bridge, "up", "type", "bridge", "mcast_snooping", "0")
        stack.callback(switch.ip, "link", "delete", bridge)
        for tap, master in ((near, bridge), (far, "lan")):
            switch.ip("tuntap", "add", tap, "mode", "tap")
            stack.callback(switch.ip, "link", "delete", tap)
            switch.ip("link", "set", tap, "master", master, "up")
        start("vde_switch", "--hub", "--tap", near, "--sock", hub)
        wait_for((hub / "ctl").exists, "vde_switch to start")
        spread = f"{milliseconds}+{milliseconds // 4}"
        wire = start("wirefilter", "-v", f"{hub}:tap://{far}", "-d", spread)
        switch.ip("link", "set", host.port, "master", bridge)
        stack.callback(switch.ip, "link", "set", host.port, "master", "lan")
        yield
        assert wire.poll() is None, f"wirefilter ended early. See {log.name}"


@contextmanager
def _dropping(host, table, match):
    chain = f'chain input {{ type filter hook input priority 0; iifname "eth0" {match} drop; }}'
    host.run("nft", "-f", "-", input=f"table inet {table} {{\n{chain}\n}}\n", text=True)
    try:
        yield
    finally:
        host.run("nft", "delete", "table", "inet", table)


def _hardware_address(host):
    shown = host.run("ip", "-json", "link", "show", "eth0", capture_output=True)
    return json.loads(shown.stdout)[0]["address"]
