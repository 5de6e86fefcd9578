"""The ways that other tools lost data or stalled."""

import os
import shutil
import subprocess
import unicodedata

import pytest

from protocol import limits
from protocol.errors import LoremeshError
from tests.support.nodes import save, wait_for
from tests.support.vaults import meet
from vault.apply import write
from vault.binding import bind
from vault.folder.tree import FolderGoneError


def fill(replica, count, text="note {}\n", folder=""):
    for number in range(count):
        replica.write(f"{folder}{number}.md", text.format(number))
    replica.settle()
    return [f"{folder}{number}.md" for number in range(count)]


def test_ignoring_a_note_deletes_it_nowhere(a, b):
    a.save("drafts/x.md", "x\n").save("y.md", "y\n")
    meet(a, b)
    b.save(".loremeshignore", "\ufeffdrafts/\r\n*.log\r\n!keep.log\r\n").delete("drafts/x.md")
    b.save("mine.log", "local\n").save("keep.log", "kept\n")
    a.save("drafts/new.md", "new\n")
    meet(a, b)
    assert set(a.files) == {"drafts/x.md", "drafts/new.md", "y.md", "keep.log"}
    assert set(b.files) == {"y.md", "mine.log", "keep.log"}
    b.save(".loremeshignore", "# none\n")
    meet(a, b)
    assert a.files == b.files
    assert "drafts/x.md" in b.files


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_an_ignore_file_that_cannot_be_read_lets_nothing_out(a, encoding):
    a.write(".loremeshignore", "Café.md\n".encode(encoding))
    with pytest.raises(LoremeshError, match="UTF-8"):
        a.save("Café.md", "local\n")
    assert a.save(".loremeshignore", "Café.md\n").commits == 0


def test_a_folder_that_vanishes_pauses_and_resumes(a, b):
    fill(a, 3)
    meet(a, b)
    a.folder.rename(a.folder.with_name("unmounted"))
    for _ in range(2):
        with pytest.raises(FolderGoneError):
            a.settle()
        a.folder.mkdir(exist_ok=True)
    with pytest.raises(FolderGoneError):
        a.restart()
    b.save("meanwhile.md", "b\n")
    a.folder.rmdir()
    (a.folder.with_name("unmounted")).rename(a.folder)
    meet(a, b)
    assert len(a.files) == len(b.files) == 4


def test_a_marker_copied_into_an_empty_folder_still_deletes_nothing(a, b):
    fill(a, 5)
    meet(a, b)
    a.folder.rename(a.folder.with_name("real"))
    shutil.copytree(a.folder.with_name("real") / ".loremesh", a.folder / ".loremesh")
    meet(a.settle(), b)
    assert (len(b.files), set(a.held.values())) == (5, {"mass"})


def test_rebinding_refills_a_lost_folder(a):
    fill(a, 3)
    shutil.rmtree(a.folder)
    a.restart(lambda: bind(a.places, again=True))
    assert len(a.files) == 3


@pytest.mark.parametrize(
    ("total", "deleted", "is_held"),
    [
        (100, 20, False),
        (100, 21, True),
        (300, 30, False),
        (300, 31, True),
        (4, 4, False),
        (5, 5, True),
    ],
)
def test_the_mass_deletion_threshold(a, b, total, deleted, is_held):
    paths = fill(a, total)
    a.delete(*paths[:deleted])
    meet(a, b)
    assert (len(b.files), len(a.held)) == ((total, deleted) if is_held else (total - deleted, 0))


def test_deletions_count_across_batches_and_stay_held_over_a_restart(a, b):
    paths = fill(a, 60)
    a.delete(*paths[:15]).wait(20).delete(*paths[15:25]).restart()
    a.wait(120).save("flows.md", "on\n").delete(paths[-1])
    meet(a, b)
    assert (len(a.held), len(b.files)) == (10, 60 - 15)
    a.vault.release(None)
    meet(a.settle(), b)
    assert (a.held, a.files) == ({}, b.files)


@pytest.mark.parametrize("harm", ["delete", "empty", "revert"])
def test_restore_undoes_a_held_mass_change(a, b, harm):
    paths = fill(a, 30, "old {}\n")
    fill(a, 30, "new {}\n")
    before, commits = a.files, a.commits
    if harm == "delete":
        a.delete(*paths)
    else:
        fill(a, 30, "old {}\n" if harm == "revert" else "")
    meet(a, b)
    assert (len(a.held), b.files) == (30, before)
    assert len(a.vault.restore("", None)) == 30
    assert (a.settle().files, a.held, a.commits) == (before, {}, commits)


def test_a_mass_emptying_can_be_released(a, b):
    fill(a, 30)
    fill(a, 30, "")
    a.vault.release(None)
    meet(a.settle(), b)
    assert set(b.files.values()) == {""}


@pytest.mark.parametrize("by_copy", [False, True])
def test_moving_a_whole_folder_is_not_a_mass_deletion(a, b, by_copy):
    fill(a, 40, folder="old/")
    meet(a, b)
    if by_copy:
        shutil.copytree(a.folder / "old", a.folder / "new")
        a.settle()
        shutil.rmtree(a.folder / "old")
    else:
        (a.folder / "old").rename(a.folder / "new")
    meet(a.settle(["old", "new"]), b)
    assert (a.held, b.files, (b.folder / "old").exists()) == ({}, a.files, False)


def test_a_read_error_is_not_a_deletion(a, b, monkeypatch):
    a.save("locked/n.md", "n\n")
    real = os.open

    def deny(path, *args, **options):
        if path == "locked":
            raise PermissionError(13, "Permission denied")
        return real(path, *args, **options)

    monkeypatch.setattr(os, "open", deny)
    assert set(a.wait(5).held.values()) == {"unreadable"}
    monkeypatch.undo()
    meet(a.settle(), b)
    assert (b.files, a.held) == ({"locked/n.md": "n\n"}, {})


def test_an_editors_save_dance_is_one_edit(a):
    a.save("n.md", "one\n")
    (a.folder / "n.md").rename(a.folder / "n.md~")
    a.vault.hint(["n.md", "n.md~"])
    a.step()
    a.write("n.md", "")
    a.vault.hint(["n.md"])
    a.step()
    a.save("n.md", "two\n")
    assert (a.commits, list(a.history.notes.under("n.md~"))) == (2, [])


@pytest.mark.linux
def test_a_half_written_file_waits_for_its_writer(a):
    with open(a.folder / "n.md", "w") as file:
        print("half", file=file, flush=True)
        for _ in range(20):
            a.now += 0.1
            a.vault.hint(["n.md"])
            a.step()
        assert a.commits == 0
        print("whole", file=file)
    assert a.settle().commits == 1


def test_a_writer_that_never_closes_its_file_still_syncs(a, b):
    with open(a.folder / "n.md", "w") as file:
        print("line", file=file, flush=True)
        meet(a.settle(), b)
        assert b.files == {"n.md": "line\n"}


def test_a_note_renamed_while_open_is_still_a_rename(a, b):
    meet(a.save("n.md", "start\n"), b)
    with open(a.folder / "n.md", "a"):
        a.rename("n.md", "m.md")
    meet(a, b.append("n.md", "more\n"))
    assert a.files == {"m.md": "start\nmore\n"}


def test_a_write_into_the_displaced_file_is_kept(a, b):
    a.save("n.md", "start\n")
    meet(a, b)
    with open(b.folder / "n.md", "a") as late:
        b.pull(a.append("n.md", "from a\n")).wait(5)
        late.write("late\n")
    meet(b.wait(5), a)
    assert (a.files, a.conflicts) == ({"n.md": "start\nfrom a\nlate\n"}, [])
    wait_for(lambda: os.listdir(b.wait(5).parts.folder.temporary) == [])


def test_a_save_between_the_check_and_the_swap_is_kept(a, b, monkeypatch):
    a.save("n.md", "start\n")
    meet(a, b)
    real = write.exchange

    def save_first(*args):
        monkeypatch.undo()
        save(b.folder / ".editor", "top\nstart\n")
        (b.folder / ".editor").replace(b.folder / "n.md")
        real(*args)

    monkeypatch.setattr(write, "exchange", save_first)
    meet(b.pull(a.append("n.md", "from a\n")).wait(1), a)
    assert a.files == {"n.md": "top\nstart\nfrom a\n"}


def test_an_edit_with_the_same_size_and_mtime_is_seen(a, b):
    path = a.save("n.md", "aaa\n").wait(5).folder / "n.md"
    before = path.stat()
    path.write_text("bbb\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    meet(a.settle(), b)
    assert b.files == {"n.md": "bbb\n"}


def test_a_peer_gets_the_save_time_and_keeps_its_own_mode(a, b):
    meet(a.save("n.md", "one\n"), b)
    (b.folder / "n.md").chmod(0o600)
    a.write("n.md", "one\ntwo\n")
    os.utime(a.folder / "n.md", (1e9, 1e9))
    meet(a.settle(), b.settle())
    status = (b.folder / "n.md").stat()
    assert (status.st_mtime, status.st_mode & 0o777) == (1e9, 0o600)


def test_history_has_nfc_and_each_disk_keeps_its_spelling(a, b):
    nfd = unicodedata.normalize("NFD", "café")
    meet(a.save(f"{nfd}/{nfd}.md", "one\n"), b)
    assert b.files == {"café/café.md": "one\n"}
    meet(b.append("café/café.md", "two\n").save("café/new.md", "new\n"), a)
    assert a.files == {f"{nfd}/{nfd}.md": "one\ntwo\n", f"{nfd}/new.md": "new\n"}
    meet(a.save(f"{nfd}/café.md", "twin\n"), b)
    assert (a.held, b.files["café/café.md"]) == ({f"{nfd}/café.md": "unsyncable"}, "one\ntwo\n")


def test_a_rename_is_written_in_one_step(a, b):
    meet(a.save("old.md", "words\n"), b)
    b.receive(a.rename("old.md", "new.md"))
    b.step()
    assert b.files == {"new.md": "words\n"} or b.parts.folder.ignores_case


@pytest.mark.parametrize(("old", "new"), [("plan/first", "plan"), ("plan", "plan/first")])
def test_a_rename_may_turn_a_folder_into_a_file_and_back(a, b, old, new):
    meet(a.save(old, "words\n"), b)
    a.rename(old, "aside")
    shutil.rmtree(a.folder / "plan", ignore_errors=True)
    b.pull(a.rename("aside", new))
    assert (b.files, b.held) == ({new: "words\n"}, {})


def test_a_case_only_rename_of_a_folder(a, b):
    meet(a.save("notes/n.md", "n\n"), b)
    meet(a.rename("notes", "Notes"), b)
    assert (b.files, b.conflicts) == ({"Notes/n.md": "n\n"}, [])


def test_odd_names_sync_and_impossible_ones_are_listed(a, b):
    fine = ["what?.md", "x" * 252 + ".md", "new\nline.md", 'q"\\*.md', "-rf", "日本語/заметка.md"]
    impossible = [os.fsdecode(b"latin\xe9.md"), "git~1", "d/" * 70 + "deep.md"]
    for name in fine + impossible:
        a.write(name, "text\n")
    os.mkfifo(a.folder / "pipe")
    meet(a.settle(), b)
    assert (set(b.files), set(a.held)) == (set(fine), {*impossible, "pipe"})
    b.vault.export_now()
    assert b.parts.store.damage() is None


def test_frontmatter_that_two_plugins_fight_over_is_slowed_and_listed(a, b):
    meet(a.save("n.md", "---\nupdated: 0\n---\nbody\n"), b)
    for round in range(1, 30):
        writer, reader = (a, b) if round % 2 else (b, a)
        reader.pull(writer.save("n.md", f"---\nupdated: {round}\n---\nbody\n"))
        if writer.held:
            break
    assert (writer.held, round < 20) == ({"n.md": "echo"}, True)
    reader.pull(writer.wait(61))
    assert reader.files == writer.files


def test_a_quick_exchange_of_real_text_is_no_echo(a, b):
    for round in range(30):
        writer, reader = (a, b) if round % 2 else (b, a)
        reader.pull(writer.append("n.md", f"line {round}\n"))
    assert (a.held, b.held, len(a.files["n.md"].splitlines())) == ({}, {}, 30)


def test_a_vaults_own_git_and_obsidian_folders_are_untouched(a, b):
    def dot_files():
        found = [*b.folder.glob(".git/**/*"), *b.folder.glob(".obsidian/*")]
        return {
            path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in found
        }

    for replica in (a, b):
        subprocess.run(["git", "init", "-q", replica.folder], check=True)
        replica.write(".obsidian/app.json", f"settings of {replica.name}")
    a.write(".gitattributes", "* text eol=lf\n")
    a.write("sub/.git/config", "nested")
    before = dot_files()
    meet(a.save("sub/n.md", "crlf\r\n"), b.settle())
    assert (b.files, dot_files()) == ({"sub/n.md": "crlf\r\n"}, before)
    assert not (b.folder / "sub/.git").exists()
    assert b"settings of" not in b.stored_bytes()


def test_nothing_is_read_or_written_through_a_symlink(a, b, tmp_path):
    save(tmp_path / "outside/private.md", "private\n")
    (b.folder / "docs").symlink_to(tmp_path / "outside")
    (b.folder / "link.md").symlink_to(tmp_path / "outside/private.md")
    a.save("docs/n.md", "n\n").save("link.md", "l\n").save("fine.md", "f\n")
    meet(a, b.settle(["docs/private.md", "link.md"]).settle())
    assert os.listdir(tmp_path / "outside") == ["private.md"]
    assert (tmp_path / "outside/private.md").read_text() == "private\n"
    assert {"docs", "docs/n.md", "link.md"} <= set(b.held)
    assert (b.files["fine.md"], b"private\n" in a.stored_bytes()) == ("f\n", False)
    (b.folder / "docs").unlink()
    (b.folder / "link.md").unlink()
    assert (b.settle().files, b.held) == (a.files, {})


def test_notes_do_not_wait_for_an_attachment(a, b):
    video = os.urandom(5 * limits.MIB)
    a.save("video.mp4", video).save("n.md", "after the video\n")
    b.receive_commits(a)
    assert b.settle().files == {"n.md": "after the video\n"}
    meet(a, b.append("n.md", "reply\n"))
    assert (b.folder / "video.mp4").read_bytes() == video
    meet(a, b.rename("video.mp4", "clips/v.mp4"))
    assert (a.folder / "clips/v.mp4").read_bytes() == video
    meet(a.save("clips/v.mp4", "small now"), b)
    assert (b.files, b.conflicts) == (a.files, [])


def test_more_notes_than_one_commit_or_one_pipe_holds(a, b):
    fill(a, limits.COMMIT_CHANGES + 500, "note {}\n" + "x" * 500)
    meet(a, b)
    assert (b.files, b.commits) == (a.files, 2)


def test_a_file_over_the_limit_is_listed_and_not_read(a):
    with open(a.folder / "huge.bin", "wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    assert (a.settle().held, a.commits) == ({"huge.bin": "unsyncable"}, 0)
    with pytest.raises(LoremeshError, match="over 2 GiB"):
        a.vault.release("huge.bin")
