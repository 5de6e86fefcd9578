"""notify-send and osascript are stand-ins here. tests/platforms has a real notification server."""

import asyncio
import os
import sys

import pytest

from node.daemon import desktop, notices
from node.daemon.notices import Untold
from tests.support.nodes import NodeProcess, read, save, wait_for

HELD, OTHER, IN_USE = ("held", "1"), ("held", "2"), ("passing", "3")


@pytest.fixture
def shown(tmp_path, monkeypatch):
    for name in ("notify-send", "osascript"):
        save(tmp_path / "bin" / name, f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/shown\n')
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    return lambda: (read(tmp_path / "shown") or b"").decode().splitlines()


def told(*looks):
    """How many causes are told of at each look, two seconds apart."""
    untold, counts = Untold(set()), []
    for number, causes in enumerate(looks):
        ripe = set().union(*untold.ripe(set(causes), 2.0 * number).values())
        untold.told |= ripe
        counts.append(len(ripe))
    return counts


def test_a_cause_is_told_once_if_it_lasts_and_again_if_it_returns():
    assert told([HELD], [], [HELD], [HELD], [HELD], [], [HELD], [HELD]) == [0, 0, 0, 1, 0, 0, 0, 1]


def test_a_burst_is_one_notice_and_an_endless_one_is_told_too():
    assert told([HELD], [HELD, OTHER], [HELD, OTHER]) == [0, 0, 2]
    growing = [[("held", str(n)) for n in range(count + 1)] for count in range(20)]
    assert [count for count in told(*growing) if count] == [17]


def test_a_database_that_is_opened_again_and_again_is_told_of_once():
    assert sum(told([IN_USE], [IN_USE], [], [IN_USE], [IN_USE])) == 1


def test_macos_is_given_the_text_as_an_argument(shown, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert asyncio.run(desktop.notify('say "this"')) is None
    assert shown()[0].startswith("osascript -e on run") and shown()[0].endswith(
        'end run say "this"'
    )


class Watchful(NodeProcess):
    def command(self, *words):
        program = (
            f"import sys, {notices.__name__} as notices; notices.LOOK_SECONDS = 0.1\n"
            "from node.cli.main import main; sys.exit(main())"
        )
        return [sys.executable, "-c", program, "--home", self.home.path, *words]


def test_a_hold_and_a_pause_are_each_told_once_and_name_nothing(tmp_path, shown):
    with Watchful(tmp_path, "desk") as desk:
        save(desk.vault / "payroll.env", "SALARY=1\n")
        wait_for(lambda: b"held" in (read(desk.home.notified) or b""))
    with desk:
        desk.vault.rename(tmp_path / "unplugged")
        save(tmp_path / "unplugged/n.md", "wakes the node\n")
        wait_for(lambda: b"paused" in read(desk.home.notified))
    assert [line.partition("-- Loremesh ")[2] for line in shown()] == [
        "A file is held back from syncing. To see why, run: loremesh held",
        "Sync is paused on this machine. To see why, run: loremesh status",
    ]


def test_obsidians_settings_are_suggested_on_the_desktop(tmp_path, shown):
    (tmp_path / "desk/vault/.obsidian").mkdir(parents=True)
    with NodeProcess(tmp_path, "desk"):
        assert "--obsidian-settings" in wait_for(shown)[0]
