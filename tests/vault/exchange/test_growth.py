"""What a save costs does not grow with history. `python -m` on this runs it at full size."""

import os
import random
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from protocol.limits import KIB
from tests.support.vaults import Replica, meet

SAMPLED = 10


class Cost(NamedTuple):
    statements: float
    sent: float
    stored: float  # in large files, on the peer


def cost(a, b, save, numbers):
    """The mean cost, on both nodes, of saves that the peer takes one by one."""
    statements, sent = [], 0

    def stored():
        return sum(file.stat().st_size for file in os.scandir(b.parts.store.large.folder))

    before = stored()
    for replica in (a, b):
        replica.parts.index._connection.set_trace_callback(statements.append)
    for number in numbers:
        a.vault.hint(save(number))
        a.settle(())
        bundle = a.vault.next_bundle(a.vault.plan([tip.id for tip in b.vault.tips()]))
        b.vault.take_bundle(bundle, lambda node: True)
        sent += sum(map(len, bundle.commits + bundle.blobs)) + b.fetch(a)
        b.settle(())
    return Cost(*(total / len(numbers) for total in (len(statements), sent, stored() - before)))


def first_and_last(a, b, save, count):
    first = cost(a, b, save, range(SAMPLED))
    for start in range(SAMPLED, count - SAMPLED, 100):
        cost(a, b, save, range(start, min(start + 100, count - SAMPLED)))
        for replica in (a, b):
            replica.wait(2)
    last = cost(a, b, save, range(count - SAMPLED, count))
    assert a.files == b.files
    assert last.statements <= first.statements * 1.2 and last.sent <= first.sent + KIB
    return first, last


def appends(a, b, count):
    meet(a.save("log.md", "".join(f"- an earlier line, {n}\n" for n in range(8000))), b)

    def append(number):
        with open(a.folder / "log.md", "a") as log:
            log.write(f"- line {number}\n")
        return ["log.md"]

    first, last = first_and_last(a, b, append, count)
    assert last.sent < 2 * KIB and last.stored < KIB
    return first, last


def attachments(a, b, count):
    def add(number):
        a.write(f"{number}.png", b"\0" + random.Random(number).randbytes(130 * KIB))
        a.settle([f"{number}.png"]).write("n.md", f"![[{number}.png]]\n")
        return ["n.md"]

    meet(a.save("n.md", "start\n"), b)
    first, last = first_and_last(a, b, add, count)
    assert last.sent < 134 * KIB and last.stored < 131 * KIB
    return first, last


def test_an_append_costs_the_same_however_many_came_before(a, b):
    appends(a, b, 40)


def test_an_image_between_two_saves_costs_the_same_however_many_came_before(a, b):
    attachments(a, b, 40)


if __name__ == "__main__":
    for work, count in ((attachments, 2000), (appends, 20_000)):
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(Replica(Path(scratch), "a")) as a,
            closing(Replica(Path(scratch), "b")) as b,
        ):
            print(count, work.__name__, *work(a.settle(), b.settle(), count), flush=True)
