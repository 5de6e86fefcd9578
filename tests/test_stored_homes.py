"""Homes made by each released format must open, whole. `python -m` on this makes today's."""

import signal
import tarfile
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from node.home import FORMAT
from protocol.commits import object_id
from tests.support.nodes import NodeProcess, all_connected, save, start_mesh, tree, wait_for

FIXTURES = Path(__file__).parent / "fixtures"
NOTES = {
    "plan.md": b"# Plan\nfrom pi\n",
    "renamed.md": b"moved\n",
    "media/clip.bin": bytes(300_000),
    "last.md": b"saved just before a crash\n",
    "SOUL.md": b"held\n",
}


@pytest.mark.parametrize("keeps_index", [True, False])
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_home_opens_whole(tmp_path, number, keeps_index):
    with tarfile.open(FIXTURES / f"home-{number}.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # since Python 3.11.4
        archive.extractall(tmp_path)
    for index in [] if keeps_index else tmp_path.glob("desk/index.db*"):
        index.unlink()
    with NodeProcess(tmp_path, "desk") as desk:
        desk.sync()
        assert (desk.states(), tree(desk.vault)) == ({"pi": "offline"}, NOTES)
        assert desk.status()["peers"][0]["score"] == 100
        assert [hold["path"] for hold in desk.call("held")["held"]] == ["SOUL.md"]
        [conflict] = desk.call("conflicts")["conflicts"]
        assert [version["text"] for version in conflict["versions"]] == [
            "# Plan\nfrom desk\n",
            "# Plan\nfrom pi\n",
        ]
        log = desk.call("log", path="renamed.md")["commits"]
        assert [commit["changes"][0]["action"] for commit in log] == ["renamed", "created"]
        assert len(desk.call("log", path="last.md")["commits"]) == 1
        assert "-notes.md" in desk.run("audit").stdout
        assert "-notes.md" in desk.run("backups").stdout
        assert "a private note" in desk.run("search", "private", "note").stdout
        clip = object_id("blob", NOTES["media/clip.bin"])
        wait_for(lambda: clip not in desk.git("cat-file", "--batch-all-objects", "--batch-check"))
        assert desk.run("show", "media/clip.bin").stdout.encode() == NOTES["media/clip.bin"]
    assert desk.git("show", "main:last.md") == NOTES["last.md"].decode()
    desk.git("fsck", "--strict")


def make_fixture(folder):
    with ExitStack() as stack:
        desk, pi = start_mesh(stack, [NodeProcess(folder, name) for name in ("desk", "pi")])
        for text in ("a private note", "another"):
            desk.run("note", text)
        for path, data in {"plan.md": b"# Plan\nold\n", "first.md": b"moved\n"}.items():
            save(desk.vault / path, data)
        desk.sync()
        pi.stop()
        save(desk.vault / "plan.md", "# Plan\nfrom desk\n")
        (desk.vault / "first.md").rename(desk.vault / "renamed.md")
        save(desk.vault / "SOUL.md", NOTES["SOUL.md"])
        desk.sync()
        for path in ("plan.md", "media/clip.bin"):
            save(pi.vault / path, NOTES[path])
        all_connected(desk, pi.start())
        desk.sync()
        wait_for(lambda: not any((desk.vault / ".loremesh/tmp").iterdir()))
        save(desk.vault / "last.md", NOTES["last.md"])
        wait_for((pi.vault / "last.md").exists)
        desk.stop(signal.SIGKILL)  # which leaves that commit staged in the index

    def portable(entry):
        """The launchers name the Python that made them, and the addresses this machine's ports."""
        left_out = ("/workspace/bin/", "node.log", "api.json", "addresses.json", "-shm")
        return None if any(part in entry.name for part in left_out) else entry

    with tarfile.open(FIXTURES / f"home-{FORMAT}.tar.gz", "w:gz") as archive:
        archive.add(desk.home.path, "desk", filter=portable)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make_fixture(Path(scratch))
