"""Reaching the mirror's host: logins, ssh, and hosts that hang."""

import base64
import os
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from protocol.errors import LoremeshError
from tests.support.mirrors import files, git, push
from vault.mirror import git as mirror_git
from vault.mirror.git import shown
from vault.mirror.remote import Remote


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


def test_it_uses_the_users_credentials_and_never_prompts(desk, remote, server, monkeypatch):
    prompt = Path.home() / "prompt"
    prompt.write_text('#!/bin/sh\nrm "$0"\n')
    prompt.chmod(0o755)
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, str(prompt))
    with pytest.raises(LoremeshError, match="terminal prompts disabled"):
        push(desk, f"http://{server}")
    assert prompt.exists()

    git(remote, "config", "--global", "credential.helper", "store")
    (Path.home() / ".git-credentials").write_text(f"http://me:s3cret%2F!@{server}\n")
    push(desk, f"http://{server}")
    assert files(remote) == {"a.md": "a\n"}


def test_a_password_in_the_url_is_used_and_not_shown(desk, remote, server):
    for login in ("me:s3cret-wrong", "s3cret-token", "me:s3cret/!"):
        with pytest.raises(LoremeshError) as refusal:
            push(desk, url := f"http://{login}@{server}")
        assert "s3cret" not in str(refusal.value) + shown(url)
    push(desk, f"http://me:s3cret%2F!@{server}")
    assert files(remote) == {"a.md": "a\n"}


def test_ssh_runs_in_batch_mode_unless_the_user_has_a_command(desk, tmp_path, monkeypatch):
    (tmp_path / "ssh").write_text('#!/bin/sh\necho "asked: $*" >&2\n')
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(LoremeshError, match="asked: -o BatchMode=yes"):
        push(desk, "git@127.0.0.1:lore.git")
    git(tmp_path, "config", "--global", "core.sshCommand", "ssh -i key")
    with pytest.raises(LoremeshError, match="asked: -i key"):
        push(desk, "git@127.0.0.1:lore.git")


def test_a_remote_that_hangs_is_given_up(desk, monkeypatch):
    monkeypatch.setattr(mirror_git, "STALL_SECONDS", 1)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(LoremeshError, match="does not answer"),
    ):
        push(desk, f"git://127.0.0.1:{silent.getsockname()[1]}/x")


@pytest.mark.parametrize("url", ["", " ", "--mirror", "a\nb", "https://me:a%0Ab@host/x"])
def test_what_is_no_url_is_refused(tmp_path, url):
    with pytest.raises(LoremeshError, match="not a git URL"):
        Remote(tmp_path, url)
