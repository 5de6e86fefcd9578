"""Large blobs share their bytes, and are here whole or not at all."""

import random
from contextlib import closing

import pytest

from protocol.commits import object_id
from protocol.limits import KIB, MIB
from vault.store.failures import StoreError
from vault.store.large import CHUNK, Large, Writer

OLD = random.Random(0).randbytes(6 * MIB + 77)
NEW = random.Random(1).randbytes(3 * MIB)
CHANGES = {  # the new version, and the most that it may cost
    "a line appended": (OLD + b"one line\n", 9),
    "bytes overwritten": (OLD[:MIB] + b"x" * 50 + OLD[MIB + 50 :], 4 * KIB),
    "a line on top": (b"title\n" + OLD, 8 * KIB),
    "a line on top and one appended": (b"title\n" + OLD + b"end\n", 12 * KIB),
    "much inserted": (OLD[:MIB] + NEW + OLD[MIB:], len(NEW) + MIB),
    "much deleted": (OLD[:MIB] + OLD[4 * MIB + 5 :], 8 * KIB),
    "trimmed and appended to": (OLD[300_001:] + b"end\n", 64 * KIB),
    "cut short": (OLD[: 2 * MIB + 1], 0),
    "ten insertions": (
        b"new".join(OLD[n : n + 600_000] for n in range(0, len(OLD), 600_000)),
        10 * 8 * KIB,
    ),
    "replaced": (NEW, len(NEW)),
}


@pytest.fixture
def large(tmp_path):
    made = Large(tmp_path / "large")
    made.create()
    return made


def keep(large, data, like=None):
    chunks = (data[at : at + CHUNK] for at in range(0, len(data), CHUNK))
    return large.keep(chunks, len(data), like)


def pieces(large):
    return [path for path in large.folder.iterdir() if len(path.name) == 16]


def taken(large):
    return sum(piece.stat().st_size for piece in pieces(large))


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_costs_about_its_own_size_to_keep_and_to_send(large, name):
    data, most = CHANGES[name]
    old = keep(large, OLD)
    new = keep(large, data, old)
    assert (new, b"".join(large.stream(new))) == (object_id("blob", data), data)
    assert b"".join(large.stream(old)) == OLD
    assert taken(large) - len(OLD) <= most
    runs = large.layout(new).runs(0, large.layout(old))
    assert sum(run.length for run in runs if run.source is None) <= most


@pytest.mark.parametrize("seed", range(6))
def test_any_version_can_be_built_from_any_other(large, seed):
    chance = random.Random(seed)
    first = chance.randbytes(200_000) if seed % 2 else b"the same line\n" * 15_000
    versions = {keep(large, first): first}
    for _ in range(15):
        like, data = chance.choice(list(versions.items()))
        at, gone = chance.choice([len(data), chance.randrange(len(data))]), chance.randrange(9000)
        data = data[:at] + chance.randbytes(chance.randrange(9000)) + data[at + gone :]
        versions[keep(large, data, like)] = data
    for blob, data in versions.items():
        other, offset = chance.choice(list(versions)), chance.randrange(len(data))
        built = data[:offset]
        for length, source in large.layout(blob).runs(offset, large.layout(other)):
            start, origin = (len(built), data) if source is None else (source, versions[other])
            built += origin[start : start + length]
        assert built == data == b"".join(large.stream(blob))


def test_what_is_not_published_leaves_nothing(large):
    old = keep(large, OLD)
    for data in (OLD + b"appended", NEW):
        with closing(Writer(large, len(data))) as writer:
            writer.write_all([data], old)
    assert (taken(large), list(large.scratch.iterdir())) == (len(OLD), [])


def test_two_versions_can_be_appended_to_one_at_once(large):
    old = keep(large, OLD)
    with closing(Writer(large, len(OLD) + 1)) as first:
        first.write_all([OLD, b"a"], old)
        second = keep(large, OLD + b"b", old)
        large.publish([first])
    assert [b"".join(large.stream(blob))[-1:] for blob in (first.blob, second)] == [b"a", b"b"]


@pytest.mark.parametrize(
    "damage", ["a flipped byte", "cut short", "no piece", "a bad recipe", "another's recipe"]
)
def test_damaged_bytes_are_never_given_whole(large, damage):
    blob = keep(large, NEW)
    [piece] = pieces(large)
    if damage == "no piece":
        piece.unlink()
    elif damage == "a bad recipe":
        (large.folder / blob).write_bytes(b"junk")
    elif damage == "another's recipe":
        (large.folder / keep(large, NEW[:-1])).replace(large.folder / blob)
    else:
        piece.write_bytes(NEW[:-1] if damage == "cut short" else b"!" + NEW[1:])
    given = []
    with pytest.raises(StoreError, match="damaged"):
        given.extend(large.stream(blob))
    assert sum(map(len, given)) < len(NEW)
    assert (large.has(blob), list(large.damaged)) == (False, [blob])
