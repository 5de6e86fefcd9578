"""What goes onto the remote, with real stores and real git, and no running node."""

import base64
import os
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from protocol.commits import object_id, write_snapshot
from protocol.errors import LoremeshError
from vault.exchange import git_remote as mirror
from vault.exchange.git_remote import Remote, shown
from vault.store.git import Store

NODE = f"node <{'a' * 32}@loremesh>"


def git(folder, *words, given=None):
    command = ["git", "-c", "user.name=U", "-c", "user.email=u@example.org", "-C", folder, *words]
    done = subprocess.run(command, input=given, capture_output=True, check=True)
    return done.stdout.decode().strip()


class History:
    def __init__(self, path):
        self.path = path
        Store(path).create()

    def tree(self, names):
        blob = git(self.path, "hash-object", "-w", "--stdin", given=b"text\n")
        return git(
            self.path, "mktree", given="".join(f"100644 blob {blob}\t{n}\n" for n in names).encode()
        )

    def write(self, raw):
        git(self.path, "hash-object", "-t", "commit", "-w", "--stdin", given=raw)
        return object_id("commit", raw)

    def edit(self, names, *parents, time=1000):
        links = "".join(f"parent {parent}\n" for parent in parents)
        who = f"{NODE} {time} +0000"
        return self.write(
            f"tree {self.tree(names)}\n{links}author {who}\ncommitter {who}\n\nEdit\n".encode()
        )

    def snapshot(self, names, *tips):
        return self.write(write_snapshot(self.tree(names), tips, 10**12))

    async def push(self, url, main):
        return await Remote(self.path, str(url)).push(main, "nodes/own")


@pytest.fixture
def desk(tmp_path):
    return History(tmp_path / "desk.git")


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "--initial-branch=trunk", "remote.git")
    git(tmp_path / "remote.git", "config", "receive.denyNonFastForwards", "true")
    return tmp_path / "remote.git"


def files(remote, branch="HEAD"):
    return "".join(git(remote, "ls-tree", "--name-only", branch).split())


async def test_a_snapshot_that_later_edits_do_not_follow_is_joined(desk, remote):
    root = desk.edit("a")
    left, right = desk.edit("ab", root), desk.edit("ac", root, time=5)
    assert await desk.push(remote, desk.snapshot("abc", left, right)) == ("trunk", False)
    later = desk.edit("abcd", desk.snapshot("abc", right, left))
    before = sorted(Path(desk.path, "objects").rglob("*"))
    await desk.push(remote, later)
    head = git(remote, "rev-parse", "HEAD")
    assert files(remote) == "abcd"
    await desk.push(remote, later)
    assert git(remote, "rev-parse", "HEAD") == head
    assert sorted(Path(desk.path, "objects").rglob("*")) == before
    assert not git(desk.path, "for-each-ref")
    git(remote, "fsck", "--strict")


async def test_a_node_that_is_behind_or_apart_never_rolls_back(desk, remote, tmp_path):
    pi = History(tmp_path / "pi.git")
    root, _ = desk.edit("a"), pi.edit("a")
    await desk.push(remote, newer := desk.edit("ab", root))
    assert await pi.push(remote, root) == ("trunk", True)
    assert await pi.push(remote, None) == (None, True)
    assert await pi.push(remote, apart := pi.edit("ac", root, time=9999)) == ("nodes/own", True)
    assert (files(remote), files(remote, "nodes/own")) == ("ab", "ac")

    desk.edit("ac", root, time=9999), pi.edit("ab", root)
    assert await pi.push(remote, pi.snapshot("abc", newer, apart)) == ("trunk", False)
    head = git(remote, "rev-parse", "HEAD")
    assert await desk.push(remote, desk.snapshot("abc", apart, newer)) == ("trunk", False)
    assert (files(remote), git(remote, "rev-parse", "HEAD")) == ("abc", head)


@pytest.mark.parametrize("branch", ["main", "master"])
async def test_a_clone_works_when_the_server_does_not_name_its_branch(desk, remote, branch):
    git(remote, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
    git(remote, "config", "lsrefs.unborn", "ignore")
    assert await desk.push(f"file://{remote}", desk.edit("a")) == (branch, False)
    assert files(remote) == "a"


async def test_a_default_branch_that_cannot_be_learnt_is_reported(desk, remote):
    git(remote, "config", "lsrefs.unborn", "ignore")
    with pytest.raises(LoremeshError, match="a clone would be empty"):
        await desk.push(f"file://{remote}", desk.edit("a"))


@pytest.mark.parametrize("branch", ["trunk", "not-the-default"])
async def test_other_content_is_refused(desk, remote, tmp_path, branch):
    git(tmp_path, "init", "project")
    git(tmp_path / "project", "commit", "--allow-empty", "-m", "Start")
    git(tmp_path / "project", "push", remote, f"HEAD:refs/heads/{branch}")
    before = git(remote, "for-each-ref")
    for main in (None, desk.edit("a")):
        with pytest.raises(LoremeshError, match=f"{branch} holds other content"):
            await desk.push(remote, main)
    assert git(remote, "for-each-ref") == before


async def test_another_vault_is_refused(desk, remote, tmp_path):
    other = History(tmp_path / "other.git")
    await other.push(remote, other.edit("z"))
    with pytest.raises(LoremeshError, match="another vault's history"):
        await desk.push(remote, desk.edit("a"))
    assert len(git(remote, "for-each-ref").splitlines()) == 1


async def test_a_change_made_on_the_remote_is_not_buried(desk, remote, tmp_path):
    await desk.push(remote, root := desk.edit("a"))
    git(tmp_path, "clone", remote, clone := tmp_path / "clone")
    (clone / "a").write_text("edited in a browser\n")
    git(clone, "commit", "-am", "Edit")
    git(clone, "push")
    with pytest.raises(LoremeshError, match="changed outside the mesh"):
        await desk.push(remote, later := desk.edit("ab", root))
    git(clone, "revert", "--no-edit", "HEAD")
    git(clone, "push")
    await desk.push(remote, later)
    await desk.push(remote, desk.edit("abc", later))
    assert files(remote) == "abc"


async def test_a_push_that_loses_a_race_is_made_again(desk, remote):
    await desk.push(remote, root := desk.edit("a"))
    rival = desk.edit("ab", root)
    git(desk.path, "push", remote, f"{rival}:refs/heads/rival")
    hook = remote / "hooks" / "update"
    hook.write_text(f'#!/bin/sh\nrm "$0"\ngit update-ref HEAD {rival}\n')
    hook.chmod(0o755)
    assert await desk.push(remote, desk.edit("abc", rival)) == ("trunk", False)
    assert (files(remote), hook.exists()) == ("abc", False)


class GitOverHttp(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != f"Basic {base64.b64encode(b'me:s3cret/!').decode()}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()
            return
        path, _, query = self.path.partition("?")
        request = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "me",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        command, environment = ["git", "http-backend"], os.environ | request
        answer = subprocess.run(command, input=body, env=environment, capture_output=True).stdout
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)

    do_POST = do_GET


@pytest.fixture
def server(remote, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), GitOverHttp) as server:
        server.root = remote.parent
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_port}/remote.git"
        server.shutdown()


async def test_it_uses_the_users_credentials_and_never_prompts(desk, remote, server, monkeypatch):
    prompt = Path.home() / "prompt"
    prompt.write_text('#!/bin/sh\nrm "$0"\n')
    prompt.chmod(0o755)
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, str(prompt))
    with pytest.raises(LoremeshError, match="terminal prompts disabled"):
        await desk.push(f"http://{server}", desk.edit("a"))
    assert prompt.exists()

    git(remote, "config", "--global", "credential.helper", "store")
    (Path.home() / ".git-credentials").write_text(f"http://me:s3cret%2F!@{server}\n")
    await desk.push(f"http://{server}", desk.edit("a"))
    assert files(remote) == "a"


async def test_a_password_in_the_url_is_used_and_not_shown(desk, remote, server):
    for login in ("me:s3cret-wrong", "s3cret-token", "me:s3cret/!"):
        with pytest.raises(LoremeshError) as refusal:
            await desk.push(url := f"http://{login}@{server}", desk.edit("a"))
        assert "s3cret" not in str(refusal.value) + shown(url)
    await desk.push(f"http://me:s3cret%2F!@{server}", desk.edit("a"))
    assert files(remote) == "a"


async def test_ssh_runs_in_batch_mode_unless_the_user_has_a_command(desk, tmp_path, monkeypatch):
    (tmp_path / "ssh").write_text('#!/bin/sh\necho "asked: $*" >&2\n')
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(LoremeshError, match="asked: -o BatchMode=yes"):
        await desk.push("git@127.0.0.1:lore.git", None)
    git(tmp_path, "config", "--global", "core.sshCommand", "ssh -i key")
    with pytest.raises(LoremeshError, match="asked: -i key"):
        await desk.push("git@127.0.0.1:lore.git", None)


async def test_a_remote_that_hangs_is_given_up(desk, monkeypatch):
    await desk.push(git(desk.path, "rev-parse", "--absolute-git-dir"), None)
    monkeypatch.setattr(mirror, "STALL_SECONDS", 0.3)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(LoremeshError, match="does not answer"),
    ):
        await desk.push(f"git://127.0.0.1:{silent.getsockname()[1]}/x", None)


@pytest.mark.parametrize("url", ["", " ", "--mirror", "a\nb", "https://me:a%0Ab@host/x"])
def test_what_is_no_url_is_refused(tmp_path, url):
    with pytest.raises(LoremeshError, match="not a git URL"):
        Remote(tmp_path, url)
