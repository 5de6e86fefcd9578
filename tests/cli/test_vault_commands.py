"""The vault's commands, against two real nodes."""

import json
import os
import shutil
import signal
from contextlib import ExitStack

import pytest

from node.cli.main import main
from tests.support.nodes import NodeProcess, all_connected, read, save, start_mesh, wait_for


@pytest.fixture(scope="module")
def mesh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mesh")
    with ExitStack() as stack:
        yield start_mesh(stack, [NodeProcess(folder, name) for name in ("desk", "pi")])


@pytest.fixture
def cli(capfdbinary):
    def run(node, *words, code=0):
        assert main(["--home", str(node.home.path), *map(str, words)]) == code
        printed = capfdbinary.readouterr()
        return (printed.err if code else printed.out).decode(errors="surrogateescape")

    return run


def test_two_conflicts_over_one_line_are_shown_as_one_clash(mesh, cli):
    desk, pi = mesh
    save(desk.vault / "meet.md", "# Meet\n\nWe meet on Monday, at nine.\n")
    desk.sync()
    pi.stop()
    save(pi.vault / "meet.md", "# Meet\n\nLunch is on Tuesday instead.\n")
    save(desk.vault / "meet.md", "# Meet\n\nWe meet on Friday, at nine.\n")
    all_connected(desk, pi.start())
    desk.sync()
    shown = cli(desk, "conflicts")
    assert "meet.md: overlap" in shown and "meet.md: stale-save" in shown
    assert (shown.count("Tuesday"), shown.count("Friday")) == (1, 1)
    cli(desk, "resolve", "meet.md")
    desk.sync()


def test_reviewing_and_resolving_a_conflict(mesh, cli):
    desk, pi = mesh
    save(desk.vault / "plan.md", "# Plan\nship on friday\n")
    assert "In sync with pi" in cli(desk, "sync")
    pi.stop()
    save(pi.vault / "plan.md", "# Plan\nship on \x1b[2Jmonday\n")
    save(desk.vault / "plan.md", "# Plan\nship on tuesday\n")
    all_connected(desk, pi.start())
    desk.sync()
    shown = cli(pi, "conflicts")
    assert all(
        text in shown
        for text in ("plan.md: overlap", "-ship on \\x1b[2Jmonday", "+ship on tuesday")
    )
    [conflict] = json.loads(cli(desk, "conflicts", "--json"))["conflicts"]
    assert [version["node"] for version in conflict["versions"]] == ["pi", "desk"]
    assert "Did you mean 'desk'?" in cli(desk, "resolve", "plan.md", "--keep", "dsek", code=3)
    cli(desk, "resolve", desk.vault / "plan.md", "--keep", "pi")
    desk.sync()
    assert (b"monday" in read(pi.vault / "plan.md"), cli(pi, "conflicts")) == (
        True,
        "No conflicts.\n",
    )


def test_log_show_and_restore(mesh, cli):
    desk, pi = mesh
    versions = [os.urandom(3_000_000), b"small"]
    for version in versions:
        save(desk.vault / "media/clip.bin", version)
        desk.sync()
    newest, oldest = json.loads(cli(pi, "log", "./media/", "--json"))["commits"]
    assert (newest["node"], "created media/clip.bin" in cli(pi, "log")) == ("desk", True)
    shown = cli(pi, "show", "media/clip.bin", "--at", oldest["commit"][:8])
    assert shown.encode(errors="surrogateescape") == versions[0]
    cli(pi, "restore", "media", "--at", oldest["commit"])
    pi.sync()
    assert read(desk.vault / "media/clip.bin") == versions[0]
    assert "There is no" in cli(pi, "show", "media/clip.bin", "--at", "2h", code=3)
    assert "outside the vault" in cli(pi, "show", "../workspace/SOUL.md", code=3)
    assert "--at" in cli(pi, "restore", code=3)


def test_diff_undo_and_log_since(mesh, cli):
    desk, pi = mesh
    for text in ("one\ntwo\n", "one\n2\n", "zero\none\n2\n"):
        save(desk.vault / "count.md", text)
        desk.sync()
    _, edit, first = (c["commit"][:8] for c in pi.call("log", path="count.md")["commits"])
    assert cli(pi, "diff", "--at", edit).endswith("count.md\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n")
    assert cli(pi, "undo", edit, "--dry-run") == "Would change count.md\n"
    assert "loremesh undo" in cli(pi, "undo", edit)
    assert read(pi.vault / "count.md") == b"zero\none\ntwo\n"
    rows = cli(pi, "log", "--since", first).splitlines()[1:]
    assert [row.split()[-2] for row in rows] == ["restored", "edited", "edited"]
    assert "one commit" in cli(pi, "diff", "--at", "2h", code=3)
    assert "--keep NODE" in cli(pi, "resolve", "count.md", "--whole", code=3)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_history_is_read_with_the_node_stopped_and_nothing_is_written(mesh, cli, how):
    desk, pi = mesh
    save(pi.vault / "last.md", f"{how.name}\n")
    pi.sync()
    commands = [("log",), ("log", "--json"), ("diff",), ("show", "last.md"), ("conflicts",)]
    running = [cli(pi, *words) for words in commands]
    pi.stop(how)

    def home():
        return {path: path.stat().st_mtime_ns for path in (pi.home.path, *pi.home.path.rglob("*"))}

    try:
        wait_for(lambda: home() == home())  # a killed node's git may still be ending
        before = home()
        assert [cli(pi, *words) for words in commands] == running
        assert home() == before
        assert "not running" in cli(pi, "restore", "last.md", "--at", "1h", code=3)
    finally:
        pi.launch()

    def has_started():
        assert cli(pi, "show", "last.md") == f"{how.name}\n"  # all through its start
        return pi.home.endpoint.stat().st_mtime_ns > before[pi.home.endpoint]

    wait_for(has_started)
    all_connected(desk, pi.ready())


def test_copies_and_hard_links_of_private_files_are_held(mesh, cli):
    desk, pi = mesh
    with (desk.workspace / "MEMORY.md").open("a") as memory:
        memory.write("\n- a private thought\n")
    shutil.copy(desk.workspace / "MEMORY.md", desk.vault / "copy.md")
    os.link(desk.workspace / "SOUL.md", desk.vault / "link.md")
    desk.sync()
    assert [hold["path"] for hold in json.loads(cli(desk, "held", "--json"))["held"]] == [
        "copy.md",
        "link.md",
    ]
    with (desk.workspace / "SOUL.md").open("a") as soul:
        soul.write("changed through its other name\n")
    cli(desk, "release", "copy.md")
    desk.sync()
    assert (b"a private thought" in read(pi.vault / "copy.md"), read(pi.vault / "link.md")) == (
        True,
        None,
    )
    assert "loremesh held" in cli(desk, "status")
    (desk.vault / "link.md").unlink()
    wait_for(lambda: cli(desk, "held") == "Nothing is held.\n")


def test_a_mass_deletion_is_held_then_restored_or_released(mesh, cli):
    desk, pi = mesh
    for number in range(30):
        save(desk.vault / f"many/{number}.md", f"note {number}\n")
    desk.sync()
    for words, left in ((["restore"], 30), (["release", "--deletions"], 0)):
        shutil.rmtree(desk.vault / "many")
        wait_for(lambda: desk.status()["vault"]["held"] == 30)
        assert len(list(pi.vault.glob("many/*"))) == 30
        cli(desk, *words)
        desk.sync()
        assert [len(list(node.vault.glob("many/*"))) for node in mesh] == [left, left]


def test_a_vanished_folder_pauses_until_it_is_back_or_rebound(mesh, cli):
    desk, pi = mesh
    away = pi.vault.rename(pi.home.path / "away")
    save(desk.vault / "meanwhile.md", "saved\n")
    wait_for(lambda: "paused" in cli(pi, "status"))
    assert "paused on pi" in cli(desk, "sync", code=3)
    away.rename(pi.vault)
    wait_for(lambda: read(pi.vault / "meanwhile.md"))
    shutil.rmtree(pi.vault)
    cli(pi, "rebind")
    wait_for(lambda: read(pi.vault / "meanwhile.md"))
    save(pi.vault / "watched.md", "again\n")
    wait_for(lambda: read(desk.vault / "watched.md"))


def test_a_restore_is_undone_while_a_recording_goes_on(mesh, cli):
    desk, _ = mesh
    for text in ("one\n", "two\n"):
        save(desk.vault / "undo.md", text)
        desk.sync()
    last = desk.call("log", path="undo.md")["commits"][0]["commit"][:8]
    with open(desk.vault / "recording.wav", "wb", buffering=0) as recording:
        recording.write(bytes(3_000_000))
        cli(desk, "restore", "undo.md", "--at", f"{last}~")
        assert read(desk.vault / "undo.md") == b"one\n"
        assert "not in the vault's history" in cli(desk, "log", "recording.wav", code=3)
    assert "no commit" in cli(desk, "show", "undo.md", "--at", "2h~", code=3)
