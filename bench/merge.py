"""Time the merge of one note. Run with: python -m bench.merge"""

import random
import time
from collections.abc import Callable, Sequence
from statistics import mean

from vault.merge import Merged, Version, merge

_READ_SECONDS = 0.0001  # what the store takes to find a blob, charged for every read
_NOTE_LINES = 2500  # about 200 KB


def _line(name: object) -> bytes:
    return (
        f"- {name}: what an agent noted about its work, in a sentence of usual length.\n".encode()
    )


def _timed(versions: Sequence[Version], read: Callable[[str], bytes]) -> tuple[Merged, float]:
    """The merge and its milliseconds, with a store's cost in place of the time to make blobs."""
    correction = 0.0

    def charged(blob: str) -> bytes:
        nonlocal correction
        start = time.process_time()
        data = read(blob)
        correction += _READ_SECONDS - (time.process_time() - start)
        return bytes(bytearray(data))

    start = time.process_time()
    merged = merge("note.md", versions, charged)
    return merged, 1000 * (time.process_time() - start + correction)


def _week_offline(edit_share: float, saves: int = 5000) -> float:
    rng = random.Random(1)
    start = [_line(number) for number in range(_NOTE_LINES)]
    changes: list[tuple[int, bytes]] = [(0, b"")]
    versions = [Version((), "0", sum(map(len, start)))]
    for index in range(1, 2 * saves + 1):
        parent, line = max(0, index - 2), _line(f"save {index}")
        place = rng.randrange(_NOTE_LINES) if rng.random() < edit_share else -1
        changes.append((place, line))
        size = versions[parent].size + (len(line) if place < 0 else 0)
        versions.append(Version((parent,), str(index), size))

    def read(blob: str) -> bytes:
        lines = start.copy()
        for place, line in changes[2 - int(blob) % 2 : int(blob) + 1 : 2]:
            if place < 0:
                lines.append(line)
            else:
                lines[place] = line
        return b"".join(lines)

    return _timed(versions, read)[1]


def _appending(nodes: int, saves: int, delay: int, cut_off: range, timed_from: int = 0) -> float:
    """The mean merge while nodes append in turn, and hear of a save `delay` saves later."""
    versions, blobs, seen = [Version((), "0", 6)], [b"# Log\n"], [1]
    heads = [[0] for _ in range(nodes)]
    times = []

    def content(node: int) -> bytes:
        if len(heads[node]) == 1:
            return blobs[heads[node][0]]
        merged, ms = _timed(_history(versions, heads[node]), lambda blob: blobs[int(blob)])
        if len(versions) > timed_from:
            times.append(ms)
        if merged.clashes:
            raise AssertionError("Appends clashed.")
        if isinstance(merged.content, bytes):
            return merged.content
        return blobs[int(_history(versions, heads[node])[merged.content].blob)]

    def hear(node: int, save: int) -> None:
        if not any(seen[head] >> save & 1 for head in heads[node]):
            heads[node] = [save, *(head for head in heads[node] if not seen[save] >> head & 1)]

    for index in range(1, saves + 1):
        node = index % nodes
        for save in range(max(1, index - delay - nodes), index - delay):
            if index not in cut_off or (node and save % nodes):
                hear(node, save)
        blobs.append(content(node) + _line(index))
        versions.append(Version(tuple(heads[node]), str(index), len(blobs[-1])))
        seen.append(1 << index)
        for head in heads[node]:
            seen[index] |= seen[head]
        heads[node] = [index]
    for save in range(saves - nodes + 1, saves + 1):
        hear(0, save)
    if sorted(content(0).splitlines(True)[1:]) != sorted(map(_line, range(1, saves + 1))):
        raise AssertionError("Lines were lost or doubled.")
    return mean(times)


def _history(versions: Sequence[Version], heads: Sequence[int]) -> list[Version]:
    """The heads and all their ancestors, renumbered."""
    wanted = set(heads)
    for index in range(max(heads), 0, -1):
        if index in wanted:
            wanted.update(versions[index].parents)
    numbers = {index: number for number, index in enumerate(sorted(wanted))}
    return [
        Version(tuple(numbers[p] for p in versions[i].parents), versions[i].blob, versions[i].size)
        for i in numbers
    ]


def _repetitive(lines: int, kinds: bytes) -> float:
    """Three unrelated texts made of a few one-letter lines: the worst case for a diff."""
    rng = random.Random(1)
    blobs = [b"".join(b"%c\n" % c for c in rng.choices(kinds, k=lines)) for _ in range(3)]
    versions = [Version((0,) if i else (), str(i), len(blob)) for i, blob in enumerate(blobs)]
    return _timed(versions, lambda blob: blobs[int(blob)])[1]


def measure() -> dict[str, float]:
    """Milliseconds of processor time for one merge."""
    return {
        "a week offline, appends": _week_offline(0),
        "a week offline, appends and scattered edits": _week_offline(0.5),
        "a week offline, scattered edits": _week_offline(1),
        "3 nodes appending, one cut off": _appending(3, 300, 1, range(100, 200)),
        "12 nodes appending, 1,500 saves back": _appending(12, 1600, 6, range(0), 1500),
        "repetitive, 200 KB": _repetitive(100_000, b"abc"),
        "repetitive, 2 MB": _repetitive(1_000_000, b"abc"),
    }


if __name__ == "__main__":
    for name, ms in measure().items():
        print(f"{ms:9.1f} ms  {name}")
