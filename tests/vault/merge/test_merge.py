import random

import pytest

from protocol.limits import MERGE_BYTES
from tests.vault.merge.cases import CASES, OVERLAP, fork, lines
from tests.vault.merge.simulation import run
from vault.merge import Clash, Merged, Version, merge


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    history, expected, clashes = CASES[name]
    assert run(history) == (lines(expected), clashes)


@pytest.mark.parametrize("path", ["a.canvas", "a.JSON", "b/a.base", "a.excalidraw.md", "a.svg"])
def test_structured_files_are_taken_whole(path):
    assert run(fork("a|", "a|x|", "a|y|"), path) == (b"a\ny\n", OVERLAP)


def test_a_large_file_is_taken_whole_unread():
    versions = [Version((0,) if i else (), str(i), MERGE_BYTES + 1) for i in range(3)]
    assert merge("a.md", versions, pytest.fail) == Merged(2, (Clash("overlap", (1, 2)),))


def test_thousands_of_saves_are_merged_from_a_few_reads():
    def read(blob):
        reads.append(blob)
        return b"".join(b"%d\n" % n for n in range(2 - int(blob) % 2, int(blob) + 1, 2))

    reads = []
    versions = [Version((max(0, i - 2),) if i else (), str(i), 3 * i) for i in range(10_001)]
    merged = merge("a.md", versions, read)
    assert len(reads) < 40
    assert merged == Merged(read("9999") + read("10000"), ())


def test_far_apart_edits_merge_in_a_repetitive_note():
    base = random.Random(1).choices([b"a\n", b"b\n", b"\n"], k=20_000)
    ours, theirs = [b"b\n", *base[:-9], *base[-7:]], [*base[:9000], b"new\n", *base[9000:]]
    expected = b"".join([b"b\n", *theirs[:-9], *theirs[-7:]])
    assert run(fork(*map(b"".join, (base, ours, theirs)))) == (expected, [])


def test_too_much_work_falls_back_to_a_listed_last_write():
    texts = [pattern * 300_000 for pattern in (b"a\nb\nc\n", b"c\nb\na\n", b"b\na\nc\n")]
    assert run(fork(*texts)) == (texts[2], OVERLAP)


def test_appends_to_the_largest_repetitive_note_do_not_fall_back():
    base = b"a\n" * (MERGE_BYTES // 2 - 2)
    assert run(fork(base, base + b"x\n", base + b"y\n")) == (base + b"x\ny\n", [])
