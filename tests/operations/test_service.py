"""systemd-analyze is real. systemctl and launchctl are stand-ins that log what they are asked."""

import os
import plistlib
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from node.cli.commands import service as command
from node.cli.service import service_for
from node.home import Home
from protocol import limits
from tests.support.needs import need
from tests.support.nodes import NodeProcess, read, save, wait_for

AWKWARD = 'my "lore" 100%h $HOME \\n <é> ;'


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def make(name, body=""):
        save(tmp_path / "bin" / name, f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/asked\n{body}\n')
        (tmp_path / "bin" / name).chmod(0o755)

    for name in ("systemctl", "loginctl", "launchctl"):
        make(name)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setattr(sys, "platform", "linux")
    return make


@pytest.fixture
def desk(tmp_path, cli):
    node = NodeProcess(tmp_path, "desk")
    cli(node, "init", *node.options)
    return node


def test_systemd_accepts_the_unit_and_reads_an_awkward_home(tmp_path):
    need("systemd-analyze")
    service = service_for(Home(tmp_path / AWKWARD), "linux")
    save(service.file, service.text)

    def verify(level):
        settings = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path), "SYSTEMD_LOG_LEVEL": level}
        words = ["systemd-analyze", "--user", "verify", service.file]
        return subprocess.run(words, env=settings, capture_output=True, text=True, check=True)

    assert "loremesh" not in verify("info").stderr
    line = verify("debug").stdout.partition("Command Line: ")[2].splitlines()[0]
    assert shlex.split(line.replace("\\$", "$"))[-3:] == ["--home", str(tmp_path / AWKWARD), "up"]


def test_each_home_has_a_service_of_its_own(tmp_path):
    names = [service_for(Home(home), "linux").file.name for home in (None, "a", "b")]
    assert (names[0], len(set(names))) == ("loremesh.service", 3)


def test_a_dry_run_changes_nothing(desk, cli, stand_in, tmp_path):
    for action in ("install", "uninstall"):
        assert "ExecStart=" in cli(desk, "service", action, "--dry-run")["text"]
    assert not os.listdir(Path.home()) and not (tmp_path / "asked").exists()


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_install_and_uninstall(desk, cli, stand_in, tmp_path, monkeypatch, stack, platform):
    agent = plistlib.loads(service_for(desk.home, "darwin").text.encode())
    started = agent["ProgramArguments"]
    node = stack.enter_context(
        subprocess.Popen(started, env=agent["EnvironmentVariables"], cwd="/")
    )
    stack.callback(node.terminate)
    monkeypatch.setattr(sys, "platform", platform)
    installed = cli(desk, "service", "install")
    assert desk.status()["node"]["pid"] == node.pid
    assert Path(installed["file"]).read_text() == installed["text"]
    removed = cli(desk, "service", "uninstall")
    cli(desk, "service", "uninstall")
    assert not Path(installed["file"]).exists()
    asked = (tmp_path / "asked").read_text()
    assert asked.splitlines() == installed["commands"] + removed["commands"]
    assert ("launchctl bootstrap gui/" if platform == "darwin" else "--user enable") in asked


def test_failures_name_their_cause(desk, cli, stand_in, tmp_path, monkeypatch):
    assert "There is no node" in cli(NodeProcess(tmp_path, "none"), "service", "install", code=3)
    monkeypatch.setattr(command, "START_SECONDS", 0)
    stand_in("loginctl", "exit 1")
    said = cli(desk, "service", "install", code=3)
    assert "will stop when you log out" in said and "has not started" in said
    stand_in("systemctl", "echo Failed to connect to bus >&2; exit 1")
    assert "Failed to connect to bus" in cli(desk, "service", "install", code=3)
    assert not Path(cli(desk, "service", "uninstall")["file"]).exists()


def test_launchd_keeps_a_failed_start_and_not_the_whole_log(
    desk, cli, stand_in, monkeypatch, stack
):
    agent = plistlib.loads(service_for(desk.home, "darwin").text.encode())
    assert agent["MaterializeDatalessFiles"] is True
    errors, words = agent["StandardErrorPath"], shlex.join(agent["ProgramArguments"])
    stand_in("launchctl", f'[ "$1" = bootout ] || PATH=/nowhere {words} 2>> {errors} || true')
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(command, "START_SECONDS", 0)
        assert "It said: Loremesh needs git" in cli(desk, "service", "install", code=3)

    line = f"ulimit -S -n 256; exec {words} 2>> {errors}"
    node = stack.enter_context(subprocess.Popen(["sh", "-c", line]))
    stack.callback(node.terminate)
    wait_for(lambda: b"is up on port" in (read(desk.home.log) or b""))
    assert "is up on port" not in Path(errors).read_text()
    assert resource.prlimit(node.pid, resource.RLIMIT_NOFILE)[0] > 2 * limits.STRANGER_CONNECTIONS
