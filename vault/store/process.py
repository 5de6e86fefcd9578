"""How every git process of ours is started and stopped, for the store and for the mirror."""

import os
import signal
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsync=all",
    "pack.threads=1",
    "pack.windowMemory=32m",
)


def git_command(git_dir: Path, settings: Iterable[str], arguments: Iterable[str]) -> list[str]:
    """Build a git command line. Each setting is `key=value`.

    Start it in a session of its own, so that `signal_git` reaches its children too.
    """
    command = ["git", f"--git-dir={git_dir}"]
    for setting in (*_SETTINGS, *settings):
        command += ["-c", setting]
    return [*command, *arguments]


def signal_git(pid: int, number: signal.Signals) -> None:
    """Signal a git process and all that it started, unless they have ended."""
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for a zombie
        os.killpg(pid, number)
