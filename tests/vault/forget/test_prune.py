"""Pruning frees old large versions, and nothing that is in use or that a merge may need."""

import random
import time
from contextlib import closing

import pytest

from protocol.commits import object_id
from protocol.limits import MIB
from tests.support.nodes import read
from tests.support.vaults import meet
from vault.store.index import remove_index
from vault.store.large import Writer
from vault.vault import MissingBytesError


def noise(seed, size=300_000):
    return b"\0" + random.Random(seed).randbytes(size - 1)


def blob(data):
    return object_id("blob", data)


def prune(replica, before=None, connected=(), offline=(), dry_run=False):
    positions = {other.identity.id: [tip.id for tip in other.vault.tips()] for other in connected}
    positions |= dict.fromkeys(other.identity.id for other in offline)
    pruning = replica.vault.prune(before or time.time() + 1, positions, dry_run=dry_run)
    if not dry_run:
        replica.vault.free(pruning)
    return pruning


def taken(replica):
    return sum(path.stat().st_blocks * 512 for path in replica.parts.store.large.folder.iterdir())


def test_only_what_was_replaced_or_deleted_before_then_goes(a, b):
    replaced, deleted, later, current, copied = map(noise, range(5))
    a.save("v.bin", replaced).save("v.bin", later).save("gone.bin", deleted).delete("gone.bin")
    a.save("x.bin", copied).save("y.bin", copied).delete("x.bin").rename("y.bin", "z.bin")
    moment = time.time()
    meet(a.save("n.md", "one\n").save("n.md", "two\n").save("v.bin", current), b)
    every, size = [*map(blob, [replaced, deleted, later, current, copied, b"one\n"])], taken(a)

    planned = prune(a, moment, dry_run=True)
    assert (len(planned.versions), taken(a), a.vault.absent(every)) == (2, size, set())
    promised = a.vault.freeable(planned)
    prune(a, moment)
    assert a.vault.absent(every) == {blob(replaced), blob(deleted)}
    assert len(a.vault.unfetched()) == 2
    assert size - taken(a) == promised >= 600_000

    first = a.vault.log("v.bin", 9)[-1].commit
    meet(a.restart(lambda: remove_index(a.places.index)), b)
    with pytest.raises(MissingBytesError):
        a.vault.restore("v.bin", first)
    a.fetch(b, asked=[blob(replaced)])
    a.vault.restore("v.bin", first)
    assert (read(a.settle().folder / "v.bin"), a.vault.damage()) == (replaced, None)


def test_a_version_in_a_conflict_or_still_on_disk_stays(a, b):
    meet(a.save("v.bin", noise(0)).save("w.bin", on_disk := noise(1)), b)
    meet(a.save("v.bin", lost := noise(2)), b.save("v.bin", noise(3)))
    meet(a.save("v.bin", noise(4)), b)
    a.receive_commits(b.save("w.bin", noise(5)))
    prune(a)
    assert a.conflicts == [("v.bin", "overlap")]
    assert a.vault.absent(map(blob, [noise(0), lost, on_disk])) == {blob(noise(0))}


def test_the_bytes_that_a_kept_version_shares_stay(a):
    old = noise(0, 4 * MIB)
    a.save("v.bin", old).save("v.bin", new := noise(1, 2 * MIB) + old[2 * MIB :])
    prune(a)
    assert 4 * MIB <= taken(a) < 4.1 * MIB
    a.save("v.bin", newer := new + b"more")
    assert [b"".join(a.vault.stream(blob(data))) for data in (new, newer)] == [new, newer]


def test_a_version_being_written_keeps_the_bytes_that_it_shares(a):
    a.save("v.bin", old := noise(0)).delete("v.bin")
    with closing(Writer(a.parts.store.large, len(old) + 1)) as writer:
        writer.write_all([b"!", old], blob(old))
        prune(a)
        a.parts.store.large.publish([writer])
    assert b"".join(a.vault.stream(writer.blob)) == b"!" + old


def test_a_text_is_kept_until_every_member_has_moved_past_it(a, b):
    text = "".join(f"line {number}\n" for number in range(20_000))
    meet(a.save("big.md", "older\n" + text).save("big.md", text), b)
    for number in range(3):
        a.append("big.md", f"from a, {number}\n")
    assert prune(a, offline=[b]).kept_for_merges == 4
    pruning = prune(a, connected=[b])
    assert (len(pruning.versions), pruning.kept_for_merges) == (1, 3)

    a.pull(b.save("big.md", "from b\n" + text))
    assert a.files["big.md"] == f"from b\n{text}from a, 0\nfrom a, 1\nfrom a, 2\n"
    meet(a, b)
    assert not prune(a, connected=[b]).versions  # the fork is still merged from them
    meet(a.append("big.md", "on both\n"), b)
    assert len(prune(a, connected=[b]).versions) == 5
    assert (a.files, a.conflicts) == (b.files, [])


def test_a_held_edit_keeps_the_versions_that_it_will_merge_with(a, b):
    log = "".join(f"line {number}\n" for number in range(20_000))
    meet(a.save("log.txt", log), b)
    b.append("log.txt", f"ghp_{'a1B2' * 9}\n")
    meet(a.append("log.txt", "one\n").append("log.txt", "two\n"), b)
    prune(a, connected=[b])
    prune(b, connected=[a])
    meet(a, b.save("log.txt", "from b\n" + log))
    meet(a, b)
    assert a.files == b.files == {"log.txt": f"from b\n{log}one\ntwo\n"}
