"""Real nodes: one that takes macOS's branches, and one on an emulated ARM64 processor."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.needs import need
from tests.support.nodes import NodeProcess, read, save, start_mesh, tree, wait_for

ROOT = Path(__file__).parents[2]
ARM64 = ROOT / "build/arm64"  # see make-arm64


class Mac(NodeProcess):
    def command(self, *words):
        python = ["env", f"PYTHONPATH={ROOT}", sys.executable]
        return [*python, "-m", "tests.platforms.macos", "--home", self.home.path, *words]


class Pi(NodeProcess):
    def command(self, *words):
        emulator = ["qemu-aarch64-static", "-L", ARM64 / "root", ARM64 / "root/usr/bin/python3"]
        path = f"PYTHONPATH={ROOT}:{ARM64 / 'libraries'}"
        return ["env", path, *emulator, "-m", "node", "--home", self.home.path, *words]

    def ready(self):
        wait_for(lambda: self.home.endpoint.exists() or self.process.poll(), "the emulator", 240)
        return super().ready()


def share_notes(desk, other):
    """Saves go both ways unasked, a large file arrives, and concurrent edits merge alike."""
    save(desk.vault / "Plans/plan.md", "# Plan\n\nShip on Friday\n")
    save(other.vault / "photo.jpg", photo := os.urandom(3_000_000))
    wait_for(
        lambda: read(desk.vault / "photo.jpg") == photo and read(other.vault / "Plans/plan.md")
    )
    desk.stop()
    save(desk.vault / "Plans/plan.md", "# The plan\n\nShip on Friday\n")
    save(other.vault / "Plans/plan.md", "# Plan\n\nShip on Friday at noon\n")
    other.sync()
    desk.start()
    merged = {"Plans/plan.md": b"# The plan\n\nShip on Friday at noon\n", "photo.jpg": photo}
    wait_for(lambda: tree(desk.vault) == tree(other.vault) == merged, "the merge", 120)
    assert desk.status()["peers"][0]["score"] == 100


def test_a_node_on_macos_branches_and_a_disk_that_ignores_case(tmp_path, stack, disk):
    mac = Mac(tmp_path, "mac", "--vault", disk)
    mac.vault = disk
    share_notes(*start_mesh(stack, [NodeProcess(tmp_path, "desk"), mac]))


@pytest.mark.timeout(600)
def test_a_node_on_arm64(tmp_path, stack):
    need("qemu-aarch64-static")
    desk, pi = start_mesh(stack, [NodeProcess(tmp_path, "desk"), Pi(tmp_path, "pi")])
    assert "aarch64-linux-gnu.so" in Path(f"/proc/{pi.process.pid}/maps").read_text()
    share_notes(desk, pi)
