"""What editors see of a peer's edit, and disks that lack a call. tests/platforms has real ones."""

import errno
import fcntl
import os
import sys

import pytest

from protocol import limits
from tests.support.needs import ordinary_user, reachable_folder
from tests.support.nodes import save, wait_for
from tests.support.vaults import meet
from vault.capture import reader
from vault.folder.holds import unreadable
from vault.folder.tree import Folder, FolderForbiddenError
from vault.system import durable, exchange, rename


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize("tick", [1, 10**9], ids=["fine", "coarse"])
def test_a_merge_of_the_same_size_moves_the_mtime_on(a, b, tick):
    meet(a.save("n.md", "- [ ] one\n\n- [ ] two\n\n- [ ] three\n"), b)
    a.skew, path = -60, b.folder / "n.md"
    b.write("n.md", b.files["n.md"].replace("[ ] two", "[x] two"))
    os.utime(path, ns=(0, path.stat().st_mtime_ns // tick * tick))
    b.settle()
    for task in ("one", "three"):
        before = path.stat()
        b.pull(a.save("n.md", a.files["n.md"].replace(f"[ ] {task}", f"[x] {task}")))
        assert f"[x] {task}" in path.read_text() and path.stat().st_size == before.st_size
        assert path.stat().st_mtime_ns - before.st_mtime_ns >= max(tick, 10**6)
    assert b.append("n.md", "more\n").held == {}


def test_a_later_save_gives_its_own_time(a, b):
    a.skew = -60
    meet(a.save("n.md", "one\n"), b)
    a.skew = -30
    meet(a.save("n.md", "two\n"), b)
    assert (b.folder / "n.md").stat().st_mtime_ns == (a.folder / "n.md").stat().st_mtime_ns


@pytest.mark.parametrize("size", [10, 3 * limits.MIB])
def test_modes_and_attributes_outlast_a_peers_edit_and_renames(a, b, size):
    meet(a.save("x/run.sh", "r" * size).save("x/diary.md", "Dear diary\n"), b)
    kept = {"user.xdg.tags": b"red", "user.empty": b""}
    if sys.platform == "darwin":
        kept["trusted.created"] = bytes(range(16))  # see tests/platforms/macos.py
    for name, value in kept.items():
        os.setxattr(b.folder / "x/run.sh", name, value)
    (b.folder / "x/run.sh").chmod(0o4755)
    (b.folder / "x/diary.md").chmod(0o600)
    b.settle().pull(a.append("x/run.sh", "more"))
    a.rename("x", "y").append("y/diary.md", "Today\n").rename("y", "z")
    b.pull(a.save("x/diary.md", "Another note\n"))
    script = b.folder / "z/run.sh"
    assert {name: os.getxattr(script, name) for name in kept} == kept
    assert (script.stat().st_mode & 0o7777, mode(b.folder / "z/diary.md")) == (0o755, 0o600)


@pytest.fixture
def no_flags(monkeypatch):
    """As on exFAT."""

    def refuse(*arguments, **options):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(rename, "_rename_with", lambda *arguments: False)
    monkeypatch.setattr(os, "link", refuse)


@pytest.mark.parametrize(
    ("written", "merged"),
    [
        ("a script's line\n", ["a script's line", "from a", "start"]),
        ("an editor's line\nstart\n", ["an editor's line", "from a", "start"]),
    ],
)
def test_a_file_made_in_mid_exchange_is_merged(a, b, no_flags, monkeypatch, written, merged):
    meet(a.save("log.md", "start\n"), b)
    real = exchange._place

    def write_first(*arguments):
        monkeypatch.setattr(exchange, "_place", real)
        save(b.folder / "log.md", written)
        real(*arguments)

    monkeypatch.setattr(exchange, "_place", write_first)
    meet(b.pull(a.append("log.md", "from a\n")).wait(1), a)
    assert sorted(a.files["log.md"].splitlines()) == merged
    assert (a.files, b.held, a.conflicts) == (b.files, {}, [])


@pytest.mark.parametrize("left", [None, "", "start\nfr", "start\nfrom a\n", "a script's line\n"])
def test_an_exchange_that_was_cut_short_is_mended(a, b, no_flags, monkeypatch, left):
    meet(a.save("log.md", "start\n"), b)

    def die(*arguments):
        if left is not None:
            save(b.folder / "log.md", left)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(exchange, "_place", die)
        b.pull(a.append("log.md", "from a\n"))
    meet(b.restart(), a)
    script = ["a script's line"] if "script" in (left or "") else []
    assert sorted(a.files["log.md"].splitlines()) == [*script, "from a", "start"]
    assert a.files == b.files


def test_a_file_made_in_mid_exchange_may_stay_open(a, b, no_flags, monkeypatch, stack):
    meet(a.save("log.md", "start\n"), b)
    real, opened = exchange._place, []

    def open_first(*arguments):
        monkeypatch.setattr(exchange, "_place", real)
        opened.append(stack.enter_context((b.folder / "log.md").open("ab", buffering=0)))
        opened[0].write(b"one\n")
        real(*arguments)

    monkeypatch.setattr(exchange, "_place", open_first)
    monkeypatch.setattr(rename, "_OPEN_SECONDS", 0)
    b.pull(a.append("log.md", "from a\n"))
    for line in ("two", "three"):
        b.wait(3600).restart().wait(3600)
        opened[0].write(f"{line}\n".encode())
        meet(b.wait(5), a)
        assert line in a.files["log.md"]
    assert sorted(a.files["log.md"].splitlines()) == ["from a", "one", "start", "three", "two"]
    opened[0].close()
    wait_for(lambda: not os.listdir(b.wait(60).parts.folder.temporary))


def test_a_displaced_file_is_kept_for_as_long_as_a_program_has_it_open(a, b):
    meet(a.save("log.md", "start\n"), b)
    with open(b.folder / "log.md", "a") as log:
        b.pull(a.save("log.md", "top\nstart\n")).wait(3600).wait(3600)
        log.write("late\n")
    meet(b.wait(5), a)
    assert a.files == {"log.md": "top\nstart\nlate\n"}


def test_a_new_note_never_replaces_a_file_that_is_saved_just_then(a, b, no_flags, monkeypatch):
    real = os.open

    def save_first(name, flags, *arguments, **options):
        if name == "n.md" and flags & os.O_CREAT:
            monkeypatch.setattr(os, "open", real)
            save(b.folder / name, "mine\n")
        return real(name, flags, *arguments, **options)

    b.receive(a.save("n.md", "theirs\n"))
    monkeypatch.setattr(os, "open", save_first)
    meet(b.settle(), a)
    assert (a.files, [len(conflict.versions) for conflict in a.listed]) == ({"n.md": "mine\n"}, [2])


def test_an_append_in_the_instant_before_a_rename_is_kept(tmp_path, no_flags, monkeypatch):
    real = os.rename

    def append_first(source, target, **options):
        with open(target, "a") as file:
            file.write("a script's line\n")
        real(source, target, **options)

    save(tmp_path / "new", "start\n")
    monkeypatch.setattr(os, "rename", append_first)
    rename.move_new(str(tmp_path / "new"), str(tmp_path / "log.md"))
    assert (tmp_path / "log.md").read_text() == "start\na script's line\n"


@pytest.mark.parametrize("left", ["", "fr", "from a\n", "mine\n"])
def test_a_new_note_whose_copy_was_cut_short_is_written_again(a, b, monkeypatch, left):
    def die(*arguments):
        save(b.folder / "n.md", left)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(exchange, "_place", die)
        b.pull(a.save("n.md", "from a\n"))
    meet(b.restart(), a)
    text, conflicts = (left, 1) if "mine" in left else ("from a\n", 0)
    assert (a.files, b.files, len(a.listed)) == ({"n.md": text}, {"n.md": text}, conflicts)


def test_a_folder_that_a_swap_displaced_is_left_alone(a):
    save(a.parts.folder.temporary / "folder/n.md", "mine\n")
    assert (a.restart().parts.folder.temporary / "folder/n.md").exists()


def test_a_disk_without_a_full_flush_gets_a_plain_one(tmp_path, monkeypatch):
    def refuse(descriptor, command):
        raise OSError(code, os.strerror(code))

    flushed, code = [], errno.ENOTSUP
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    monkeypatch.setattr(os, "fsync", flushed.append)
    durable.write_file(tmp_path / "id", b"id")
    assert len(flushed) == 2
    code = errno.EIO
    with pytest.raises(OSError, match="Input/output"):
        durable.write_file(tmp_path / "id", b"id")


def test_on_macos_each_file_of_a_batch_is_flushed_and_then_the_drive(tmp_path, monkeypatch):
    calls, paths = [], [tmp_path / str(number) for number in range(20)]
    for path in paths[1:]:
        path.touch()
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda *arguments: calls.append("drive"))
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("file"))
    durable.flush_all(paths)
    assert calls == ["file"] * 19 + ["drive"]


def test_a_forbidden_vault_is_not_called_missing():
    with reachable_folder() as top:
        (folder := Folder(top / "Documents/vault", "id")).mark()
        with ordinary_user(top):
            (top / "Documents").chmod(0)
            with pytest.raises(FolderForbiddenError, match="Permission denied") as raised:
                folder.require_marker()
            (top / "Documents").chmod(0o700)
    assert "rebind" not in str(raised.value)
    assert ("Full Disk Access" in str(raised.value)) == (sys.platform == "darwin")


def test_an_evicted_file_is_named_as_such():
    assert "iCloud" in unreadable(OSError(errno.EDEADLK, "Resource deadlock avoided")).reason


def test_where_writers_cannot_be_seen_a_file_waits_until_it_is_quiet(a, monkeypatch):
    monkeypatch.setattr(reader, "has_writer", lambda descriptor: None)
    monkeypatch.setattr(reader, "_QUIET_NANOSECONDS", 3600 * 10**9)
    a.write("n.md", "half")
    a.vault.hint(["n.md"])
    a.step()
    assert a.commits == 0
    assert a.settle().commits == 1
