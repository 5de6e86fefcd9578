"""Runs a vault through one save and one received edit, and kills it at the Nth disk operation.

python -m tests.support.crashing ROOT forks once for each N, so that imports are paid once.
"""

import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

from tests.support.vaults import Replica, meet
from vault.apply import journal, unpack, write
from vault.store import git as store
from vault.store import index, large, packs

STEPS = [
    (index.Index, "transaction"),
    (packs, "promise"),
    (packs, "write_file"),
    (store.Store, "set_main"),
    (large.Writer, "place_piece"),
    (large.Writer, "place_recipe"),
    (journal.Journal, "record"),
    (journal.Journal, "finish"),
    (journal.Journal, "discard"),
    (write, "exchange"),
    (write, "create"),
    (unpack, "flush"),
    (write, "flush_all"),
    (os, "rename"),
]
BIG = "\0" * 3_000_000
BEFORE = {"n.md": "one\ntwo\n", "gone.md": "gone\n", "kept.md": "kept\n"}
SAVED = BEFORE | {"n.md": "ONE\ntwo\n"}
AFTER = {
    "n.md": "ONE\ntwo\nthree\n",
    "kept.md": "kept\nmore\n",
    "d/new.md": "new\n",
    "big.bin": BIG,
}


def arm(step):
    """Die just before the Nth operation, or just after it."""
    calls = count()

    def wrap(real):
        def maybe_die():
            if next(calls) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        def wrapper(*args, **options):
            maybe_die()
            result = real(*args, **options)
            if real.__name__ not in ("transaction", "discard"):
                maybe_die()
            return result

        return wrapper

    for owner, name in STEPS:
        setattr(owner, name, wrap(getattr(owner, name)))


def prepare(root):
    a, b = Replica(root, "a"), Replica(root, "b")
    for path, text in BEFORE.items():
        a.write(path, text)
    meet(a.settle(), b)
    a.write("n.md", "one\ntwo\nthree\n")
    for path in ("kept.md", "d/new.md", "big.bin"):
        a.write(path, AFTER[path])
    a.delete("gone.md")
    for replica in (a, b):
        replica.vault.export_now()
        replica.close()
    return a, b


def main(root):
    (work := root / "work").mkdir()
    a, b = prepare(work)
    shutil.copytree(work, root / "start")
    for step in count():
        shutil.rmtree(work)
        shutil.copytree(root / "start", work)
        if not (child := os.fork()):
            a.open()
            b.open()
            b.settle().write("n.md", SAVED["n.md"])
            arm(step)
            b.settle().pull(a).wait(2).wait(2).vault.export_now()
            os._exit(0)
        if (status := os.waitpid(child, 0)[1]) == 0:
            return print(step)
        assert os.WTERMSIG(status) == signal.SIGKILL
        for path, text in b.files.items():
            assert text in (SAVED.get(path), AFTER.get(path)), (step, path)
        assert {"n.md", "kept.md"} <= set(b.files)
        # An edit before the restart must build on whichever version the crash left.
        b.write("kept.md", "top\n" + b.files["kept.md"])
        a.open()
        b.open()
        meet(a.settle(), b.settle())
        assert a.files == b.files == AFTER | {"kept.md": "top\nkept\nmore\n"}, step
        assert (b.conflicts, b.held) == ([], {}), step
        b.vault.export_now()
        assert b.parts.store.damage() is None, step
        a.close()
        b.close()
    return None


if __name__ == "__main__":
    main(Path(sys.argv[1]))
