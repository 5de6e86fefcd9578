"""What a member sends is checked before anything moves."""

import subprocess

import pytest
from msgspec.structs import replace

from protocol import limits
from protocol.commits import Change, Record, object_id, write_commit
from protocol.errors import PeerError
from protocol.signing import Identity
from vault.exchange.receive import take_bundle
from vault.exchange.send import Bundle
from vault.store.trees import Trees

SENDER = Identity()
DATA = b"text\n"
BLOB = object_id("blob", DATA)
GOOD = Change("n.md", BLOB, len(DATA))


def commit_of(*changes, identity=SENDER, tree=None, parents=(), wire=1):
    made = {}
    built = Trees(made.get).apply(object_id("tree", b""), [(c.path, c.blob) for c in changes], made)
    return write_commit(tree or built, parents, Record(wire, 1, changes), "Save", identity)


def send(replica, *raws):
    return take_bundle(replica.history, Bundle(list(raws), [DATA]), SENDER.id.__eq__)


def test_a_good_commit_is_taken_once(a):
    assert send(a, commit_of(GOOD).raw)
    assert not send(a, commit_of(GOOD).raw)
    assert a.settle().files == {"n.md": "text\n"}


BAD_PATHS = [
    *("../out.md", "/etc/out", "a//b", "a/", "", ".git/config", "a/.obsidian/x", "\u200c.git/x"),
    *("GIT~1/config", "a\\.git\\x", "cafe\u0301.md", "x" * 256, "d/" * 65 + "n", "nul\0"),
]
BAD = {
    **{f"path {path[:20]!r}": commit_of(replace(GOOD, path=path)).raw for path in BAD_PATHS},
    "changed after signing": commit_of(GOOD).raw.replace(b"\nSave\n", b"\nSafe\n"),
    "unsigned": commit_of(GOOD, identity=None).raw,
    "by a stranger": commit_of(GOOD, identity=Identity()).raw,
    "another tree": commit_of(GOOD, tree=object_id("tree", b"")).raw,
    "too large": commit_of(replace(GOOD, size=limits.FILE_BYTES + 1)).raw,
    "missing parent": commit_of(GOOD, parents=["1" * 40]).raw,
    "missing edit": commit_of(replace(GOOD, parents=(("1" * 40, "n.md"),))).raw,
    "one path twice": commit_of(GOOD, GOOD).raw,
    "too many changes": commit_of(*(replace(GOOD, path=f"{n}") for n in range(2001))).raw,
    "newer wire": commit_of(GOOD, wire=3).raw,
    "truncated": commit_of(GOOD).raw[:150],
    "junk": b"\xff" * 100,
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_commit_is_refused_with_the_good_one_beside_it(a, name):
    with pytest.raises(PeerError):
        send(a, commit_of(replace(GOOD, path="fine.md")).raw, BAD[name])
    a.settle().vault.export_now()
    assert (a.files, a.commits, a.parts.store.main()) == ({}, 0, None)


@pytest.mark.parametrize("mode", [b"120000", b"160000", b"100755"])
def test_a_commit_cannot_bring_a_symlink_submodule_or_executable(a, mode):
    tree = mode + b" n.md\0" + bytes.fromhex(BLOB)
    with pytest.raises(PeerError, match="tree holds"):
        send(a, commit_of(GOOD, tree=object_id("tree", tree)).raw)
    assert (a.settle().files, a.parts.store.main()) == ({}, None)


def test_a_commit_is_valid_without_its_bytes_and_only_that_path_waits(a):
    assert send(a, commit_of(GOOD, Change("later.md", "1" * 40, 5)).raw)
    assert (a.settle().files, a.vault.summary().awaited) == ({"n.md": "text\n"}, 1)


def test_no_edit_is_refused_for_its_time(a):
    send(a, commit_of(replace(GOOD, saved=2**63 - 1)).raw)
    a.settle().append("n.md", "more\n").vault.export_now()
    assert a.files == {"n.md": "text\nmore\n"}
    subprocess.run(["git", f"--git-dir={a.places.store}", "fsck"], check=True)
