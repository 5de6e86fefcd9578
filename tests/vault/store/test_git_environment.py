"""A node started from a git hook, or from a shell that points at the user's own repository."""

import subprocess

import pytest

from tests.support.mirrors import files, push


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
def test_the_users_repository_is_neither_read_nor_changed(
    tmp_path, replica, monkeypatch, variable, target
):
    theirs, remote = tmp_path / "project", tmp_path / "remote.git"
    git(tmp_path, "init", theirs)
    git(tmp_path, "init", "--bare", remote)
    (theirs / "file").write_text("theirs\n")
    git(theirs, "add", "file")
    git(theirs, "commit", "-m", "Theirs")
    before = contents(theirs)

    with monkeypatch.context() as patch:
        patch.setenv(variable, str(theirs / target))
        node = replica("a").save("n.md", "ours\n")
        node.vault.export_now()
        assert node.vault.damage() is None
        push(node, remote)

    assert contents(theirs) == before
    assert git(node.places.store, "show", "main:n.md") == "ours"
    assert files(remote) == node.files
    assert git(node.places.store, "config", "gpg.ssh.allowedSignersFile")
