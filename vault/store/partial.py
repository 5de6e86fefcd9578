"""Makes the store a partial clone to stock git, so that `git fsck` lets blobs be absent.

Our own processes must not see it so. They would try to fetch each object that they cannot read,
and over a damaged pack git 2.39 does that for ever. So the setting is one of the main git
directory alone, and they come in by a second one, which shares everything else.
"""

import os
from pathlib import Path

from vault.system.durable import write_file

_FILES = {
    "config.worktree": f'[remote "members"]\n\tpromisor = true\n\turl = {os.devnull}\n'
    "[protocol]\n\tallow = never\n",
    "own/HEAD": "ref: refs/heads/main\n",
    "own/commondir": "..\n",
}


def make_partial(store: Path) -> None:
    """The store's config must also set `extensions.worktreeConfig`."""
    (store / "own").mkdir(exist_ok=True)
    for name, text in _FILES.items():
        if not (path := store / name).exists() or path.read_bytes() != text.encode():
            write_file(path, text.encode())


def own_git_dir(store: Path) -> Path:
    return store / "own" if (store / "own" / "commondir").exists() else store
