"""Real nodes, notify-send and D-Bus, and dunst as the notification server on a virtual screen."""

import json
import os
import subprocess

import pytest

from tests.support.needs import need
from tests.support.nodes import NodeProcess, all_connected, save, start_mesh, wait_for


@pytest.fixture
def shown(stack, monkeypatch):
    need("dbus-daemon", "dunst", "dunstctl", "busctl", "notify-send", "Xvfb")

    def start(*command):
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        return process.stdout

    def dunst(action):
        return subprocess.run(["dunstctl", action], capture_output=True, text=True)

    def bodies():
        dunst("close-all")  # which moves them to its history
        return [notice["body"]["data"] for notice in json.loads(dunst("history").stdout)["data"][0]]

    screen = start("Xvfb", "-displayfd", "1", "-nolisten", "tcp").readline().strip()
    bus = start("dbus-daemon", "--session", "--print-address").readline().strip()
    monkeypatch.setenv("DISPLAY", f":{screen}")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus)
    start("dunst", "-config", os.devnull)
    wait_for(lambda: "org.freedesktop.Notifications" in names_on_the_bus())
    return bodies


def names_on_the_bus():
    command = ["busctl", "--user", "--acquired", "list"]
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_a_conflict_shows_on_the_desktop_unless_that_is_turned_off(shown, tmp_path, stack):
    quiet = NodeProcess(tmp_path, "pi", "--no-notifications")
    desk, pi = start_mesh(stack, [NodeProcess(tmp_path, "desk"), quiet])
    save(desk.vault / "plan.md", "Ship on Friday\n")
    desk.sync()
    pi.stop()
    save(desk.vault / "plan.md", "Ship on Monday\n")
    save(pi.vault / "plan.md", "Ship on Tuesday\n")
    all_connected(desk, pi.start())
    wait_for(shown, interval=0.5)
    save(desk.vault / "later.env", "A=1\n")  # by its notice, the other node has had its chance
    wait_for(lambda: len(shown()) > 1, interval=0.5)
    assert sorted(body.partition(".")[0] for body in shown()) == [
        "A file is held back from syncing",
        "A note has a conflict",
    ]
    assert not pi.home.notified.exists()
