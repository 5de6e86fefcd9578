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
# Git sets these for its hooks, and a shell may export them. They lead to the user's own files.
_OF_ANOTHER_REPOSITORY = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)


def git_command(git_dir: Path, settings: Iterable[str], arguments: Iterable[str]) -> list[str]:
    """Build a git command line. Each setting is `key=value`.

    Start it in a session of its own, so that `signal_git` reaches its children too.
    """
    command = ["git", f"--git-dir={git_dir}"]
    if inherited := [name for name in _OF_ANOTHER_REPOSITORY if name in os.environ]:
        # GitPython can add variables but not drop them, and to git an empty one is still set.
        command = ["/usr/bin/env", *(f"-u{name}" for name in inherited), *command]
    for setting in (*_SETTINGS, *settings):
        command += ["-c", setting]
    return [*command, *arguments]


def signal_git(pid: int, number: signal.Signals) -> None:
    """Signal a git process and all that it started, unless they have ended."""
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for a zombie
        os.killpg(pid, number)
