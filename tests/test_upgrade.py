"""A mesh of two that release 0.1.0 left apart is upgraded, one node at a time.

To make its fixture again: LOREMESH_UNDER_TEST=OLD/bin/loremesh python -m tests.test_upgrade
"""

import json
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

from node.client import request
from node.mesh.trust import tls
from protocol.versions import RELEASE
from tests.support.needs import need
from tests.support.nodes import NodeProcess, all_connected, save, start_mesh, tree
from vault.binding import Places
from vault.vault import Vault

FIXTURE = Path(__file__).parent / "fixtures" / "mesh-1.tar.gz"
BOARD = "## Todo\n{}- paint\n\n## Doing\n{}"
# What both start from, desk's edit, and then pi's. The two releases merge most of these otherwise.
FORKS = {
    "words.md": (
        "We meet Monday at ten.\n",
        "We meet Friday at ten.\n",
        "We meet Monday at two.\n",
    ),
    "board.md": (
        BOARD.format("- tiles\n", ""),
        BOARD.format("", "- tiles\n"),
        BOARD.format("- tiles (blue)\n", ""),
    ),
    "log.md": ("log\n", "log\ndesk 1\n", "log\npi 1\n"),
    "inside.md": ("t\n", "t\nx\n", "t\nx\ny\n"),
    "held.md": ("a\nb\n", "A\nb\n", "a\nB\n"),
    "cards.json": ("{}", '{"a": 1}', '{"b": 2}'),
    "clip.bin": tuple("\0" * 100_000 + name for name in ("", "desk", "pi")),
}
PLAIN = {"plain.md": "The price is 100.\n\nBring tea and cake.\n", "moves.md": "one\ntwo\n"}
HELD = "A\nB\ntoken ghp_" + "a1B2" * 9 + "\n"


def unpack(folder):
    with tarfile.open(FIXTURE) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # since Python 3.11.4
        archive.extractall(folder)
    return json.loads((folder / "expected.json").read_text())


def listed(node):
    conflicts = node.call("conflicts", texts=False)["conflicts"]
    return [[c["path"], c["kind"], [v["commit"] for v in c["versions"]]] for c in conflicts]


def shown(node, path, at=None):
    with request(node.home, "show", path=path, at=at) as response:
        return response.read().decode()


def old_versions(node):
    commits = node.call("log", limit=100)["commits"]
    changes = [(c["commit"], change) for c in commits for change in c["changes"]]
    return [
        [commit, change["path"], shown(node, change["path"], commit)[-99:]]
        for commit, change in changes
        if change["action"] in ("created", "edited", "renamed")
    ]


def test_each_node_opens_whole_and_their_edits_merge(tmp_path, stack):
    expected = unpack(tmp_path)
    desk, pi = NodeProcess(tmp_path, "desk"), NodeProcess(tmp_path, "pi")
    before = tree(desk.vault)
    stack.enter_context(desk).sync()
    assert (tree(desk.vault), listed(desk)) == (before, expected["conflicts"])
    assert sorted(old_versions(desk)) == sorted(expected["versions"])
    assert [hold["path"] for hold in desk.call("held")["held"]] == ["held.md"]
    assert shown(desk, "held.md") == "A\nB\n"
    desk.run("verify", tmp_path / "report.json")
    desk.call("mirror", url=str(tmp_path / "mirror.git"))

    save(desk.vault / "plain.md", "The price is 120.\n\nBring coffee and cake.\n")
    save(desk.vault / "log.md", before["log.md"] + b"desk 3\n")
    desk.sync()
    stack.callback(pi.start("--peer", desk.address).stop)
    all_connected(desk, pi)
    pi.sync()
    desk.sync()
    merged = before | {
        "plain.md": b"The price is 120.\n\nBring coffee and buns.\n",
        "log.md": b"log\ndesk 1\npi 1\ndesk 2\ndesk 3\npi 2\n",
        "inside.md": b"t\nx\ny\nz\n",
        "moved.md": b"one\ntwo\nthree\n",
        "new.bin": bytes(200_000),
    }
    assert (tree(desk.vault), tree(pi.vault)) == (merged, merged | {"held.md": b"A\nB\n"})
    assert listed(desk) == listed(pi)
    assert [c for c in listed(pi) if c[0] != "plain.md"] == expected["conflicts"]
    assert [c[1] for c in listed(pi) if c[0] == "plain.md"] == ["overlap"]
    assert pi.status()["peers"][0]["release"] == RELEASE

    both = pi.call("review", path="words.md", keep="both")["result"]["diff"]
    assert both.endswith(" We meet Monday at two.\n+We meet Friday at ten.")

    first, _, text = [version for version in expected["versions"] if version[1] == "words.md"][-1]
    pi.call("restore", path="words.md", at=first)
    pi.sync()
    assert (desk.vault / "words.md").read_text() == text == FORKS["words.md"][0]
    assert desk.call("log", limit=1)["commits"][0]["changes"][0]["action"] == "restored"
    desk.call("mirror")
    mirror = ["git", f"--git-dir={tmp_path / 'mirror.git'}"]
    subprocess.run(
        [*mirror, "merge-base", "--is-ancestor", expected["mirrored"], "main"], check=True
    )
    assert subprocess.check_output([*mirror, "show", "main:log.md"]) == merged["log.md"]


def opened(node):
    places = Places(node.vault, node.home.store, node.home.index)
    return closing(Vault(places, tls.load_identity(node.home), node.name))


def settled(node):
    with opened(node) as vault:
        vault.open()
        paths = [path for path, is_deleted in vault.paths() if not is_deleted]
        texts = {path: b"".join(vault.stream(vault.version_at(path, None).blob)) for path in paths}
        return texts | {"held.md": HELD.encode()}, [c.path for c in vault.conflicts(None, 0)]


def test_an_upgrade_that_is_killed_starts_again(tmp_path):
    conflicts = [path for path, *_ in unpack(tmp_path / "start")["conflicts"]]
    for step in count(1):
        desk = NodeProcess(shutil.copytree(tmp_path / "start", tmp_path / str(step)), "desk")
        if not (child := os.fork()):
            statements = count()

            def die(sql, at=97 * step, statements=statements):
                if next(statements) == at:
                    os.kill(os.getpid(), signal.SIGKILL)

            try:
                with opened(desk) as vault:
                    vault._parts.index._connection.set_trace_callback(die)
                    vault.open()
                    vault.export_now()
            finally:
                os._exit(0)
        was_killed = os.waitpid(child, 0)[1]
        assert settled(desk) == (tree(desk.vault), conflicts)
        if not was_killed:
            break
    assert step > 4


def test_with_no_index_no_note_changes(tmp_path):
    conflicts = {path for path, *_ in unpack(tmp_path)["conflicts"]}
    (desk := NodeProcess(tmp_path, "desk")).home.index.unlink()
    texts, listed_now = settled(desk)
    assert texts == tree(desk.vault)
    assert set(listed_now) >= conflicts


def test_a_full_disk_puts_the_upgrade_off(tmp_path, stack):
    need("mount", "mounts")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", tmp_path], check=True)
    stack.callback(subprocess.run, ["umount", "--lazy", tmp_path], check=True)
    expected, desk = unpack(tmp_path), NodeProcess(tmp_path, "desk")
    before = tree(desk.vault)
    with (tmp_path / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(tmp_path).free - 120_000)
    refused = desk.run("up", *desk.options, code=3)
    assert "disk is full" in refused.stderr
    (tmp_path / "filler").unlink()
    with desk:
        desk.sync()
        assert (tree(desk.vault), listed(desk)) == (before, expected["conflicts"])


def make_fixture(folder):
    def write(node, texts):
        for path, text in texts.items():
            save(node.vault / path, text)
        node.sync()

    def forks(side):
        return {path: texts[side] for path, texts in FORKS.items()}

    def appended(node, path, line):
        return {path: (node.vault / path).read_text() + line}

    subprocess.run(
        ["git", "init", "-q", "--bare", "--template=", "-b", "main", folder / "mirror.git"],
        check=True,
    )
    with ExitStack() as stack:
        desk, pi = start_mesh(stack, [NodeProcess(folder, name) for name in ("desk", "pi")])
        write(desk, forks(0) | PLAIN)
        pi.stop()
        write(desk, forks(1))
        desk.stop()
        write(pi.start(), forks(2))
        all_connected(desk.start("--peer", pi.address), pi)
        desk.sync()
        desk.run("check", "pi", "--output", folder / "report.json")
        pi.stop()

        (desk.vault / "moves.md").rename(desk.vault / "moved.md")
        write(desk, appended(desk, "log.md", "desk 2\n") | {"held.md": HELD})
        desk.call("mirror", url=str(folder / "mirror.git"))
        desk.call("mirror")
        desk.call("mirror", off=True)  # its path will be another
        tip = subprocess.check_output(["git", "-C", folder / "mirror.git", "rev-parse", "main"])
        expected = {"conflicts": listed(desk), "versions": old_versions(desk)}
        expected["mirrored"] = tip.decode().strip()
        desk.stop()
        pi.start()
        for path, line in {"log.md": "pi 2\n", "inside.md": "z\n", "moves.md": "three\n"}.items():
            write(pi, appended(pi, path, line))
        write(pi, {"plain.md": "The price is 150.\n\nBring tea and buns.\n"})
        write(pi, {"new.bin": bytes(200_000)})
    (folder / "expected.json").write_text(json.dumps(expected))

    def portable(entry):
        """The launchers name the Python that made them, and the addresses this machine's ports."""
        left_out = ("/workspace/bin/", "node.log", "api.json", "addresses.json", "-shm")
        return None if any(part in entry.name for part in left_out) else entry

    with tarfile.open(FIXTURE, "w:gz") as archive:
        for name in ("desk", "pi", "mirror.git", "report.json", "expected.json"):
            archive.add(folder / name, name, filter=portable)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make_fixture(Path(scratch))
