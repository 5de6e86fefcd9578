"""Reaching the page: its port, and an SSH tunnel."""

import getpass
import shlex
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.api.pages import faultless, press, visit
from tests.support.needs import need
from tests.support.nodes import NodeProcess, save, wait_for


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with NodeProcess(tmp_path_factory.mktemp("reaching"), "desk") as started:
        yield started


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def run_until_the_end(stack, command, port):
    process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL))
    stack.callback(process.terminate)

    def listens():
        assert process.poll() is None
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return True

    wait_for(listens, f"{command[0]} to listen")
    return process


@pytest.fixture
def sshd(tmp_path, stack):
    """A server on loopback with keys of its own. Gives its port, and the options for `ssh`."""
    need("/usr/sbin/sshd", "ssh", "ssh-keygen")
    with suppress(PermissionError):
        Path("/run/sshd").mkdir(exist_ok=True)  # which it needs when root starts it
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", tmp_path / key], check=True)
    port = free_port()
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": tmp_path / "host",
        "AuthorizedKeysFile": tmp_path / "user.pub",
        "AuthenticationMethods": "publickey",
        "StrictModes": "no",
        "UsePAM": "yes",  # or it refuses an account that has no password
        "PidFile": "none",
    }
    save(tmp_path / "sshd_config", "".join(f"{key} {value}\n" for key, value in settings.items()))
    run_until_the_end(stack, ["/usr/sbin/sshd", "-Def", tmp_path / "sshd_config"], port)
    save(known := tmp_path / "known", f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    options = ["BatchMode=yes", "IdentitiesOnly=yes", f"UserKnownHostsFile={known}"]
    return port, ["-F", "none", "-i", tmp_path / "user", *(f"-o{option}" for option in options)]


def test_through_the_tunnel_that_the_command_prints(browser, node, sshd, stack):
    port, options = sshd
    login = ["ssh", *options, "-p", str(port), f"{getpass.getuser()}@127.0.0.1"]
    said = subprocess.check_output([*login, shlex.join(node.command("dashboard"))], text=True)
    url, tunnel = said.split()[1], said.splitlines()[-1]
    # Both ends are one machine here, so the tunnel's end needs another port, as the docs allow.
    theirs, ours = urlsplit(url).port, free_port()
    _, *words = shlex.split(tunnel.replace(f"-L {theirs}:", f"-L {ours}:"))
    ssh = run_until_the_end(stack, ["ssh", *options, *words], ours)
    page = stack.enter_context(browser.new_page())
    page.goto(url.replace(f":{theirs}/", f":{ours}/"))
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    with faultless(page):
        save(node.vault / "SOUL.md", "a template\n")
        visit(page, "held")
        press(page, "Share anyway")
        press(page, "Share it")
        visit(page, "activity")
        expect(page.get_by_text("desk created SOUL.md")).to_be_visible()
    ssh.terminate()
    expect(page.get_by_role("heading", name="The node is not answering")).to_be_visible()
    run_until_the_end(stack, ["ssh", *options, *words], ours)
    expect(page.get_by_text("Live", exact=True)).to_be_visible()


def test_another_port_is_taken_if_the_last_is_in_use(node):
    last = urlsplit(node.call("dashboard")["api"]).port
    node.stop()
    with socket.create_server(("127.0.0.1", last)):
        assert urlsplit(node.start().call("dashboard")["api"]).port != last
