"""A LAN of network namespaces on a bridge. It has no route to anything else."""

import ctypes
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

_NEW_NETWORK = 0x40000000


def ip(*words):
    subprocess.run(["ip", *map(str, words)], check=True, capture_output=True)


class Namespace:
    def __init__(self, name):
        self.name, self.prefix = name, ["ip", "netns", "exec", name]
        ip("netns", "add", name)
        self.ip("link", "set", "lo", "up")
        self._threads = ThreadPoolExecutor(4, initializer=self._enter)

    def ip(self, *words):
        ip("-n", self.name, *words)

    def run(self, *words, **options):
        return subprocess.run([*self.prefix, *map(str, words)], check=True, **options)

    def inside(self, work):
        """Run a function on a thread whose sockets belong to this namespace."""
        return self._threads.submit(work).result()

    def delete(self):
        self._threads.shutdown()
        ip("netns", "delete", self.name)

    def _enter(self):
        with open(f"/run/netns/{self.name}") as handle:
            assert ctypes.CDLL(None).setns(handle.fileno(), _NEW_NETWORK) == 0


class Host(Namespace):
    def __init__(self, switch, number):
        super().__init__(f"{switch.name}-{number}")
        self.switch, self.port = switch, f"port{number}"
        switch.ip("link", "add", self.port, "type", "veth", "peer", "eth0", "netns", self.name)
        switch.ip("link", "set", self.port, "master", "lan", "up")
        self.ip("link", "set", "eth0", "up")
        self.move_to(number)

    def move_to(self, number):
        self.address = f"10.77.0.{number}"
        self.ip("-4", "address", "flush", "dev", "eth0")
        self.ip("address", "add", f"{self.address}/24", "dev", "eth0")

    def unplug(self):
        self.switch.ip("link", "set", self.port, "down")

    def plug_in(self):
        self.switch.ip("link", "set", self.port, "up")

    def isolate(self, isolated=True):
        """Isolated hosts reach the others, but not each other."""
        flag = "on" if isolated else "off"
        self.switch.ip("link", "set", self.port, "type", "bridge_slave", "isolated", flag)


class Lan:
    NEEDS = ("ip", "network namespaces")

    def __init__(self):
        self.switch, self.hosts = Namespace(f"lm{os.urandom(3).hex()}"), []
        self.switch.ip("link", "add", "lan", "up", "type", "bridge", "mcast_snooping", "0")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for namespace in (*self.hosts, self.switch):
            namespace.delete()

    def host(self):
        self.hosts.append(Host(self.switch, len(self.hosts) + 1))
        return self.hosts[-1]
