"""Work that is overtaken, or rolled back, in the middle."""

import os
import random
import sqlite3
from contextlib import contextmanager, suppress

import pytest

from tests.support.vaults import meet


def fail_now_and_then(index, chance, patch):
    real = index.transaction

    @contextmanager
    def transaction():
        with real():
            yield
            if chance.random() < 0.15:
                raise sqlite3.OperationalError("database or disk is full")

    patch.setattr(index, "transaction", transaction)


@pytest.mark.parametrize("seed", range(4))
def test_transactions_that_roll_back_lose_and_double_nothing(a, b, monkeypatch, seed):
    chance, lines = random.Random(seed), []
    for name in ("d/x.md", "d/y.md", "z.md"):
        a.write(name, f"{name}\n")
    meet(a.settle(), b)
    with monkeypatch.context() as patch:
        for replica in (a, b):
            fail_now_and_then(replica.parts.index, chance, patch)
        for number in range(60):
            one, other = chance.sample([a, b], 2)
            name, action = chance.choice(sorted(one.files)), chance.random()
            with suppress(sqlite3.OperationalError):
                if action < 0.5:
                    lines.append(f"line {number}")
                    one.append(name, f"{lines[-1]}\n")
                elif action < 0.9:
                    one.pull(other)
                else:
                    one.wait(2).vault.export_now()
    meet(a.wait(5), b.wait(5))
    found = [line for text in a.files.values() for line in text.splitlines()[1:]]
    assert (sorted(found), a.conflicts, a.held, b.files) == (sorted(lines), [], {}, a.files)
    for replica in (a, b):
        replica.restart(clean=False).vault.export_now()
        assert replica.parts.store.damage() is None


@pytest.mark.parametrize("then", ["changed", "deleted", "saved here"])
def test_an_attachment_is_overtaken_while_it_is_unpacked(a, b, then):
    b.receive(a.save("v.bin", "\0" * 3_000_000))
    b.step()
    assert b.parts.unpacker
    if then == "saved here":
        b.write("v.bin", "\0mine")
    else:
        b.receive(a.delete("v.bin") if then == "deleted" else a.append("v.bin", "more"))
    meet(b.settle(), a)
    sizes = {"changed": [3_000_004], "deleted": [], "saved here": [5]}[then]
    assert (list(map(len, b.files.values())), a.files == b.files) == (sizes, True)
    assert os.listdir(b.parts.folder.temporary) == []
