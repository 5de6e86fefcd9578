"""A node started from a git hook, or from a shell that points at the user's own repository."""

import subprocess

import pytest
from vault.exchange.git_remote import Remote

from protocol.commits import object_id
from vault.store.git import Store

WHO = f"node <{'a' * 32}@loremesh> 1000 +0000"
COMMIT = f"tree {object_id('tree', b'')}\nauthor {WHO}\ncommitter {WHO}\n\nEdit\n".encode()


def git(folder, *words):
    command = ["git", "-c", "user.name=U", "-c", "user.email=u@example.org", "-C", folder, *words]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout.strip()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("variable", "target"),
    [
        ("GIT_INDEX_FILE", ".git/index"),
        ("GIT_WORK_TREE", "."),
        ("GIT_COMMON_DIR", ".git"),
        ("GIT_CONFIG", ".git/config"),
        ("GIT_OBJECT_DIRECTORY", ".git/objects"),
    ],
)
async def test_the_users_repository_is_neither_read_nor_changed(
    tmp_path, monkeypatch, variable, target
):
    theirs, remote = tmp_path / "project", tmp_path / "remote.git"
    git(tmp_path, "init", theirs)
    git(tmp_path, "init", "--bare", remote)
    (theirs / "file").write_text("theirs\n")
    git(theirs, "add", "file")
    git(theirs, "commit", "-m", "Theirs")
    before, main = contents(theirs), object_id("commit", COMMIT)

    with monkeypatch.context() as patch:
        patch.setenv(variable, str(theirs / target))
        store = Store(tmp_path / "store.git")
        store.create()
        store.add([("tree", b""), ("commit", COMMIT)])
        store.set_main(main)
        assert store.damage() is None
        await Remote(store.path, str(remote)).push(main, "nodes/own")

    assert contents(theirs) == before
    assert git(store.path, "rev-parse", "main") == git(remote, "rev-parse", "HEAD") == main
    assert git(store.path, "config", "gpg.ssh.allowedSignersFile")
