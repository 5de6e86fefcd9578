"""Time the merge of one note, and the diff of one save. Run with: python -m bench.merge"""

import random
import time
from collections.abc import Callable
from statistics import mean
from typing import Any

from tests.vault.merge.simulation import Mesh, Past

_NOTE_LINES = 2500  # about 200 KB


class _Packed(dict[str, Any]):
    """Blobs that share their chunks, as 10,000 versions of a note would take gigabytes."""

    def __init__(self) -> None:
        self._chunks: dict[bytes, bytes] = {}

    def __setitem__(self, blob: str, data: bytes) -> None:
        chunks = (data[at : at + 4096] for at in range(0, len(data), 4096))
        super().__setitem__(blob, [self._chunks.setdefault(chunk, chunk) for chunk in chunks])

    def __getitem__(self, blob: str) -> bytes:
        return b"".join(super().__getitem__(blob))


def _line(name: object) -> bytes:
    return (
        f"- {name}: what an agent noted about its work, in a sentence of usual length.\n".encode()
    )


def _timed(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def _week_offline(edit_share: float, saves: int = 5000) -> float:
    """The first merge of two nodes that each saved this often."""
    rng, past = random.Random(1), Past()
    past.blobs = _Packed()
    texts = [[_line(f"n{number:04}") for number in range(_NOTE_LINES)] for _ in range(2)]
    heads = [past.save([], b"".join(texts[0]))] * 2
    for number in range(2 * saves):
        lines = texts[side := number % 2]
        if rng.random() < edit_share:
            lines[rng.randrange(_NOTE_LINES)] = _line(f"{number:05}")
        else:
            lines.append(_line(f"save {number}"))
        heads[side] = past.save([heads[side]], b"".join(lines), f"n{side}")
    return _timed(lambda: past.merge(heads))


def _crossing(nodes: int, rounds: int, deaf: int = 0) -> float:
    """The mean of the last ten rounds' merges, where each round's appends all cross.

    The last `deaf` nodes are heard, but hear nobody. So the fork never closes.
    """
    mesh, times = Mesh(nodes, b"# Log\n"), []
    for number in range(rounds):
        lines = [_line((number, node)) for node in range(nodes)]
        saves = [mesh.save(n, lambda data, line=lines[n]: data + line) for n in range(nodes)]
        for node in range(nodes - deaf):
            mesh.receive(node, saves)
        times.append(_timed(lambda: mesh.past.merge(mesh.heads[0], mesh.mergers[0])))
    return mean(times[-10:])


def _fork(*texts: bytes) -> float:
    """Two saves' diffs, and their merge."""
    past = Past()
    base = past.save([], texts[0])
    return _timed(lambda: past.merge([past.save([base], text) for text in texts[1:]]))


def measure() -> dict[str, float]:
    """Milliseconds of processor time."""
    rng = random.Random(1)
    note, large = (b"".join(map(_line, range(n))) for n in (_NOTE_LINES, 10 * _NOTE_LINES))
    noise = [b"".join(b"%c\n" % c for c in rng.choices(b"abc", k=100_000)) for _ in range(3)]
    return {
        "two edits, 200 KB": _fork(note, b"x " + note, note + b"y\n"),
        "two edits, 2 MB": _fork(large, b"x " + large, large + b"y\n"),
        "every line changed by both, 200 KB": _fork(
            note, note.replace(b"agent", b"owner"), note.replace(b"usual", b"some")
        ),
        "far-apart edits, repetitive, 200 KB": _fork(
            noise[0], b"x\n" + noise[0][:-20], noise[0][:90_000] + b"y\n" + noise[0][90_000:]
        ),
        "three unrelated repetitive texts, 200 KB": _fork(*noise),
        "a week offline, 5,000 appends a side": _week_offline(0),
        "a week offline, 5,000 scattered edits a side": _week_offline(1),
        "3 nodes crossing, after 300 rounds": _crossing(3, 300),
        "3 nodes, one cut off, after 300 rounds": _crossing(3, 300, deaf=1),
        "12 nodes crossing, after 30 rounds": _crossing(12, 30),
    }


if __name__ == "__main__":
    for name, ms in measure().items():
        print(f"{ms:9.1f} ms  {name}")
