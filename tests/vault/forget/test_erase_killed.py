"""`kill -9` at each step of an erasure, on the node that signs it and on one that hears of it."""

import os
import shutil
import signal
from functools import partial
from itertools import count

import pytest

from node.daemon import scrub
from node.home import Home
from tests.support.nodes import read, save
from tests.support.vaults import Replica
from tests.vault.forget.test_erase import LINE, PLAN, REPLACED_FILES_GO, SECRET, blob, erase, leak
from vault.folder.erased import ErasedTexts
from vault.forget import eraser, purge
from vault.history.author import Author
from vault.history.export import Export
from vault.store import packs
from vault.store.git import Store
from vault.store.index import Index

LOG = "a line\n" * 20_000
STEPS = [
    (Author, "erase"),
    (ErasedTexts, "add"),
    (eraser.Eraser, "_mark"),
    (Export, "_finish"),
    (scrub, "flush"),
    (eraser, "remove_recipes"),
    (purge, "sweep"),
    (Store, "drop"),
    (packs, "remove"),
    (Index, "scrub"),
]


def die_at(step):
    """Die just before the first step, or just after the Nth."""
    calls = count(1)

    def wrap(real):
        def wrapper(*args, **options):
            result = real(*args, **options) if step else None
            if next(calls) >= step:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return wrapper

    for owner, name in STEPS:
        setattr(owner, name, wrap(getattr(owner, name)))


def opened(replica):
    replica.open()
    replica.parts.eraser.scrub = partial(scrub.scrub, Home(replica.home))
    return replica


@pytest.mark.parametrize("signs", [True, False], ids=["the signer", "a member"])
def test_kill_9_at_each_step(tmp_path, signs):
    (work := tmp_path / "work").mkdir()
    a, b = Replica(work, "a"), Replica(work, "b")
    leak(a, b, path="log.txt", text=LOG)
    leak(a, b)
    b.save("n.md", (PLAN + LINE).replace("one", "ONE"))
    if signs:
        a.pull(b).wait(REPLACED_FILES_GO)
    else:
        erase(a)
        b.receive(a)
    node = a if signs else b
    home = Home(node.home)
    for path in (home.log, backup := home.memory / "backups/n.md", home.memory / "search-1.db"):
        save(path, LINE)
    for replica in (a, b):
        replica.close()
    shutil.copytree(work, tmp_path / "start")

    def carry_out():
        if not opened(node).settle().vault.erasures():  # or it died too early, and is run again
            node.erase(SECRET)
        node.settle().wait(REPLACED_FILES_GO)

    for step in count():
        shutil.rmtree(work)
        shutil.copytree(tmp_path / "start", work)
        if not (child := os.fork()):
            try:
                die_at(step)
                carry_out()
                os._exit(0)
            finally:
                os._exit(1)
        if (status := os.waitpid(child, 0)[1]) == 0:
            break
        assert os.WTERMSIG(status) == signal.SIGKILL
        carry_out()
        assert node.traces_of(SECRET) == [], step
        expected = {
            "log.txt": LOG + "gone now\n",
            "n.md": PLAN.replace("one", "ONE") + "gone now\n",
        }
        assert (node.files, node.conflicts, node.vault.damage()) == (expected, [], None), step
        assert node.vault.read(blob(PLAN)) == PLAN.encode()
        assert read(backup) == LINE.encode().replace(SECRET, b"*" * len(SECRET))
        assert ErasedTexts(node.places.erased).found_in([SECRET]), step
        node.close()
    assert step > len(STEPS)
