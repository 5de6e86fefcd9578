"""A transfer between real nodes does not start again. `python -m` on this runs it at 1 GiB."""

import filecmp
import json
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from protocol.limits import GIB, MIB
from tests.soak.links import silence_after
from tests.support.needs import need
from tests.support.network import Lan
from tests.support.nodes import NodeProcess, start_mesh, wait_for


def received(host):
    shown = host.run("ip", "-json", "-stats", "link", "show", "eth0", capture_output=True)
    return json.loads(shown.stdout)[0]["stats64"]["rx"]["bytes"]


def transfer(stack, lan, folder, size):
    """Pull the cable half way. Returns the bytes that the peer received by then, and in all."""
    nodes = [NodeProcess(folder, name, host=lan.host()) for name in ("desk", "pi")]
    desk, pi = start_mesh(stack, nodes)
    with silence_after(pi.host, size // 2):  # or all of it might come before the cable is out
        with (desk.vault / "film.bin").open("wb") as file:
            file.writelines(os.urandom(MIB) for _ in range(size // MIB))
        wait_for(lambda: received(pi.host) > size // 2, "half of the file", seconds=120)
        pi.host.unplug()
    wait_for(lambda: desk.states()["pi"] == pi.states()["desk"] == "offline", interval=0.2)
    before = received(pi.host)
    assert not (pi.vault / "film.bin").exists()
    pi.host.plug_in()
    wait_for((pi.vault / "film.bin").exists, "the rest of the file", seconds=120)
    assert filecmp.cmp(desk.vault / "film.bin", pi.vault / "film.bin", shallow=False)
    after = received(pi.host)
    assert after < size * 1.25
    return before, after


def test_a_transfer_goes_on_after_a_pulled_cable(stack, lan, tmp_path):
    need("nft")
    transfer(stack, lan, tmp_path, 40 * MIB)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Lan() as network, ExitStack() as running:
        counts = transfer(running, network, Path(scratch), GIB)
        print("MiB received before the cable was pulled, and in all:", *(n // MIB for n in counts))
