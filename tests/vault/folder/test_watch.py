import os
import sys
import threading
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import pytest

from tests.support.nodes import save, wait_for
from vault.folder import watch
from vault.system import watch as system_watch
from vault.system.fsevents import Observed


@pytest.fixture(params=dict.fromkeys([system_watch.Events, Observed]))
def watched(request, tmp_path, monkeypatch, stack):
    monkeypatch.setattr(system_watch, "Events", request.param)
    (root := tmp_path / "vault").mkdir()
    hints = []
    watching = watch.Watch(root, hints.extend)
    stack.callback(watching.stop)
    assert watching.keep_running()

    def sees(path):
        hints.clear()
        wait_for(lambda: save(root / path, "text") or path in hints, path)

    return root, hints, sees, watching


def test_folders_are_followed_as_they_come_and_move(watched, tmp_path):
    root, hints, sees, _ = watched
    sees("a/b/c/n.md")
    (root / "a").rename(root / "moved")
    sees("moved/b/c/n.md")
    save(tmp_path / "outside/deep/n.md", "text")
    (tmp_path / "outside").rename(root / "in")
    sees("in/deep/n.md")
    (root / "in").rename(tmp_path / "out")
    wait_for(lambda: "in" in hints)


def test_a_name_that_is_not_utf8_does_not_end_it_and_dot_paths_are_quiet(watched):
    root, hints, sees, watching = watched
    sees(os.fsdecode(b"caf\xe9/n.md"))
    save(root / ".obsidian/workspace.json", "{}")
    sees("n.md")
    assert {hint for hint in hints if hint.startswith(".")} <= {".obsidian"}
    sees(".obsidian/snippets/wide.css")
    assert not watching.keep_running()


def test_a_replaced_folder_is_watched_again(watched, tmp_path):
    root, _, sees, watching = watched
    root.rename(tmp_path / "old")
    root.mkdir()
    assert watching.keep_running()
    sees("n.md")


@pytest.mark.linux
@pytest.mark.skipif(sys.platform != "linux", reason="inotify's queue")
def test_an_overflow_asks_for_a_rescan(tmp_path, stack):
    hints, go_on = [], threading.Event()
    watching = watch.Watch(tmp_path, lambda new: go_on.wait() and hints.extend(new))
    watching.keep_running()
    stack.callback(watching.stop)
    stack.callback(go_on.set)
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 3000):
        os.close(os.open(tmp_path / str(number % 2), os.O_WRONLY | os.O_CREAT))
    go_on.set()
    wait_for(lambda: "" in hints)


@pytest.mark.parametrize(("flags", "wanted"), [(0x1 | 0x4, [""]), (0x1000, [])])
def test_events_that_macos_dropped_ask_for_a_rescan(tmp_path, monkeypatch, flags, wanted):
    """The emitter is watchdog's own. Only its C module, which needs a Mac, is a stand-in."""
    stopped, hints = threading.Event(), []

    def run(callback, started):
        callback([os.fsencode(tmp_path)], [], [flags], [])
        started()
        stopped.wait()

    native = MagicMock()
    native.Stream.return_value = SimpleNamespace(run=run, stop=stopped.set)
    with patch.dict(sys.modules, _watchdog_fsevents=native):
        observer = import_module("watchdog.observers.fsevents").FSEventsObserver
    monkeypatch.setattr("vault.system.fsevents.Observer", observer)
    Observed(str(tmp_path), hints.extend, bool).stop()
    assert hints == wanted
