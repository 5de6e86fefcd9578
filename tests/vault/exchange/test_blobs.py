"""Bytes travel apart from commits: what is fetched, when, and at what cost."""

import os
import random
import subprocess
from contextlib import closing

import pytest

from protocol import limits
from protocol.commits import object_id
from protocol.errors import PeerError
from protocol.limits import KIB, MIB
from protocol.wire import Part
from tests.support.nodes import read
from tests.support.vaults import meet
from vault.store.failures import StoreError
from vault.store.index import remove_index
from vault.vault import MissingBytesError, Terms


def noise(size, seed=0):
    return b"\0" + random.Random(seed).randbytes(size - 1)


def blob(data):
    return object_id("blob", data)


def catch_up(replica, other):
    replica.receive_commits(other)
    sent = replica.fetch(other)
    replica.settle()
    return sent


def test_a_small_change_is_sent_alone_even_after_a_rename_and_through_a_relay(a, b, c):
    film = noise(5 * MIB)
    meet(a.save("v.bin", film), b, c)
    a.rename("v.bin", "w.bin").save("w.bin", film := film[:MIB] + b"change" + film[MIB:])
    assert catch_up(b, a) < 16 * KIB and catch_up(c, b) < 16 * KIB
    assert read(c.folder / "w.bin") == film


def test_current_versions_come_first_and_old_ones_follow(a, b):
    meet(a.save("n.md", "first\n"), b)
    old, new = noise(limits.ROUND_BYTES // 2 + 1, 1), noise(limits.ROUND_BYTES // 2 + 2, 2)
    b.receive_commits(a.save("v.bin", old).save("v.bin", new))
    b.fetch(a, rounds=1)
    assert (read(b.settle().folder / "v.bin"), b.vault.absent([blob(old)])) == (new, {blob(old)})
    b.fetch(a)
    assert b"".join(b.vault.stream(blob(old))) == old


def test_a_joiner_fetches_an_old_attachment_only_when_asked(a, b):
    old, new = noise(300_000, 1), noise(300_000, 2)
    a.save("v.bin", old).save("v.bin", new).save("n.md", "one\n").save("n.md", "two\n")
    b.join(a)
    assert b.vault.absent(map(blob, [old, new, b"one\n"])) == {blob(old)}
    first = b.vault.log("v.bin", 9)[-1].commit
    with pytest.raises(MissingBytesError):
        b.vault.restore("v.bin", first)
    b.restart(lambda: remove_index(b.places.index)).fetch(a)
    assert b.vault.absent([blob(old)])
    b.fetch(a, asked=[blob(old)])
    b.vault.restore("v.bin", first)
    assert read(b.settle().folder / "v.bin") == old


@pytest.mark.parametrize("size", [300_000, 3 * MIB])
def test_a_file_on_disk_supplies_the_bytes_that_have_not_come(a, b, size):
    b.write("v.bin", data := noise(size))
    b.receive_commits(a.save("v.bin", data))
    assert (b.settle().fetch(a), b.commits) == (0, 1)
    assert b"".join(b.vault.stream(blob(data))) == data


def test_a_transfer_goes_on_after_a_restart_and_from_another_member(a, b, c, monkeypatch):
    monkeypatch.setattr(limits, "ROUND_BYTES", MIB)
    meet(a.save("v.bin", data := noise(5 * MIB)), b)
    c.receive_commits(a)
    first = c.fetch(a, rounds=3)
    assert c.restart().files == {} and first >= 3 * MIB
    assert first + catch_up(c, b) < 5 * MIB + 16 * KIB
    assert read(c.folder / "v.bin") == data


def test_a_transfer_gives_way_once_its_file_is_deleted(a, b, monkeypatch):
    monkeypatch.setattr(limits, "ROUND_BYTES", MIB)
    b.receive_commits(a.save("v.bin", film := noise(4 * MIB)))
    b.receive_commits(a.save("next.bin", other := noise(5 * MIB, 1)))
    going_on = Terms(begun=blob(film))
    assert [want.blob for want in b.vault.choose_blobs(going_on).wanted] == [blob(film)]
    b.receive_commits(a.delete("v.bin"))
    assert [want.blob for want in b.vault.choose_blobs(going_on).wanted] == [blob(other)]


def test_two_tasks_do_not_each_fetch_a_whole_version_of_one_file(a, b):
    old = noise(300_000)
    b.receive_commits(a.save("v.bin", old).save("v.bin", new := old + b"more"))
    assert b.vault.choose_blobs(Terms(taken={blob(new)})) == ([], True)
    assert b.fetch(a) < len(new) + 16 * KIB and not b.vault.wants_blobs()


def test_a_file_that_does_not_fit_is_held_alone(a, b, monkeypatch):
    a.save("huge.bin", noise(4 * MIB)).save("gone.bin", noise(4 * MIB, 1)).delete("gone.bin")
    a.save("photo.jpg", noise(MIB, 2)).save("n.md", "words\n")
    with monkeypatch.context() as patch:
        patch.setattr(b.parts.store, "room", lambda: 2 * MIB)
        assert catch_up(b, a) < MIB + 16 * KIB
        assert (set(b.files), b.held) == ({"photo.jpg", "n.md"}, {"huge.bin": "unwritable"})
    catch_up(b, a)
    assert (b.files, b.held) == (a.files, {})


def test_a_merge_waits_for_its_bytes_and_no_line_is_lost(a, b):
    log = "".join(f"line {number}\n" for number in range(250_000))
    meet(a.save("log.jsonl", log), b)
    b.append("log.jsonl", "from b\n").receive_commits(a.append("log.jsonl", "from a\n"))
    assert (b.settle().files["log.jsonl"], b.vault.settled_tree()) == (log + "from b\n", None)
    b.append("log.jsonl", "b again\n")
    meet(a, b)
    assert sorted(b.files["log.jsonl"][len(log) :].splitlines()) == ["b again", "from a", "from b"]
    assert (a.files, b.conflicts) == (b.files, [])
    assert sum(f.stat().st_size for f in b.parts.store.large.folder.iterdir()) < len(log) + MIB / 8


def test_history_comes_in_bounded_bundles_and_is_written_only_at_its_end(a, b, c, monkeypatch):
    for number in range(6):
        a.save("gone.md", f"{number}\n" * 200)
        meet(a, c.save(f"c{number}.md", f"{number}c\n" * 200))
    for number in range(5):
        a.write(f"{number}.md", f"{number}.\n" * 300)
    a.delete("gone.md")
    monkeypatch.setattr(limits, "BUNDLE_BYTES", 1500)
    take, seen = b.vault.take_bundle, []

    def take_and_step(bundle, is_known):
        take(bundle, is_known)
        b.step()
        seen.append(b.files)

    monkeypatch.setattr(b.vault, "take_bundle", take_and_step)
    catch_up(b, a)
    assert len(seen) > 10 and not any(seen[:-1])
    assert (b.files, b.vault.tree(), b.vault.wants_blobs()) == (a.files, a.vault.tree(), False)


@pytest.mark.parametrize("size", [100, 300_000])
def test_the_wrong_bytes_are_not_kept(a, b, size, monkeypatch):
    monkeypatch.setattr(limits, "BUNDLE_BYTES", 0)
    b.receive_commits(a.save("v.bin", data := noise(size)))
    with closing(b.vault.incoming()) as incoming:
        incoming.begin(b.vault.choose_blobs(Terms()).wanted)
        for part in (Part("1" * 40, b"x"), Part(blob(data), copy=("1" * 40, 0, 1)))[: size // 100]:
            with pytest.raises(PeerError):
                incoming.take([part])
        incoming.take([Part(blob(data), noise(size, 1))])
        assert incoming.finish() == ({}, [], [blob(data)])
    assert os.listdir(b.parts.store.large.folder) == ["tmp"]


@pytest.mark.parametrize("source", ["the file", "a peer"])
def test_a_damaged_version_is_got_again(a, b, source):
    meet(a.save("v.bin", data := noise(3 * MIB)), b)
    if source == "a peer":
        meet(a.delete("v.bin"), b)
    [piece] = [path for path in b.parts.store.large.folder.iterdir() if len(path.name) == 16]
    piece.write_bytes(b"!" + data[1:])
    with pytest.raises(StoreError):
        list(b.vault.stream(blob(data)))
    assert bool(b.settle().fetch(a)) == (source == "a peer")
    assert b"".join(b.vault.stream(blob(data))) == data


def test_a_check_finds_lost_blobs_and_stock_git_lets_large_ones_be_absent(a):
    a.save("v.bin", old := noise(300_000)).save("v.bin", noise(300_000, 1)).vault.export_now()
    assert (a.vault.damage(), a.vault.find_lost(a.vault.stored_blobs())) == (None, [])
    subprocess.run(["git", f"--git-dir={a.places.store}", "fsck", "--strict"], check=True)
    (a.parts.store.large.folder / blob(old)).unlink()
    assert a.vault.find_lost(a.vault.stored_blobs()) == [blob(old)]


def test_a_lost_pack_is_damage(a):
    a.save("n.md", "one\n").vault.export_now()
    first = list(a.places.store.glob("objects/pack/*"))
    a.save("n.md", "two\n").vault.export_now()
    for path in first:
        path.unlink()
    assert a.vault.damage()


def test_a_merge_that_came_without_its_text_is_passed_on(a, b, c, replica, monkeypatch):
    meet(a.save("n.md", "one\n\ntwo\n"), b)
    a.save("n.md", "ONE\n\ntwo\n").pull(b.save("n.md", "one\n\nTWO\n")).append("n.md", "three\n")
    with monkeypatch.context() as patch:
        patch.setattr(limits, "BUNDLE_BYTES", 0)
        c.pull(a)
    assert replica("d").pull(c).files == {"n.md": "ONE\n\nTWO\nthree\n"}
