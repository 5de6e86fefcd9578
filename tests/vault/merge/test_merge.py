import json
import random
from codecs import BOM_UTF8
from unittest.mock import patch

import pytest

from protocol.commits import Span
from protocol.limits import MERGE_BYTES, MERGE_LINES
from tests.vault.merge.cases import (
    BLOCKS,
    CASES,
    OVERLAP,
    PROPERTIES,
    WORDS,
    fork,
    front,
    history,
    lines,
)
from tests.vault.merge.simulation import Mesh, Past, merged, run
from vault.merge import MissingBlob, Unmergeable
from vault.merge.replay import Replay


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    versions, expected, clashes, *path = CASES[name]
    assert run(versions, *path) == (lines(expected), clashes)


def test_a_bom_and_crlf_change_no_result():
    def as_on_windows(data):
        return data and BOM_UTF8 + data.replace(b"\n", b"\r\n")

    for name, (versions, expected, clashes, *path) in (WORDS | BLOCKS | PROPERTIES).items():
        saved = [(parents, as_on_windows(data), *node) for parents, data, *node in versions]
        assert run(saved, *path) == (as_on_windows(lines(expected)), clashes), name


@pytest.mark.parametrize("path", ["a.canvas", "a.JSON", "b/a.base", "a.excalidraw.md", "a.svg"])
def test_structured_files_are_not_merged_by_line(path):
    assert run(fork("a|", "a|x|", "a|y|"), path) == (b"a\ny\n", OVERLAP)


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        (fork("a|b|c|d|", "new|a|x|c|D|", "a|y|c|d|"), [(range(2, 3), [b"x"], [b"y"])]),
        (fork("a|b|c|", "a|B|c|", "a|c|"), [(range(1, 1), [b"B"], [])]),
        (fork("a|b|c|", "a|p|q|r|", "a|u|v|"), [(range(1, 3), [b"p", b"q", b"r"], [b"u", b"v"])]),
        (
            fork(*(front(f"a: 0|k: {n}|", f"{n}|") for n in "123")),
            [(range(2, 3), [b"k: 2"], [b"k: 3"]), (range(4, 5), [b"2"], [b"3"])],
        ),
    ],
)
def test_a_clash_names_its_place_and_the_lines_of_each_side(versions, expected):
    _, clashes = merged(versions)
    assert [(c.place, *(list(side.lines) for side in c.sides)) for c in clashes] == expected


def forked(base, *heads):
    past = Past()
    for parents, data in fork(base, *heads):
        past.save(parents, data)
    return past


@pytest.mark.parametrize(
    "operations",
    [
        (),
        (Span("keep", 2, 0),),
        (Span("keep", 3, 0),),
        (Span("keep", 2, 0), Span("keep", 1, 1)),
        (Span("keep", 1, 1), Span("keep", 1, 0), Span("new", 1)),
        (Span("keep", 2, 0, 5), Span("new", 1)),
        (Span("new", 2**31),),
    ],
)
def test_operations_that_do_not_fit_make_the_fork_an_overlap_of_whole_files(operations):
    past = forked("a|b|", "a|b|x|", "a|b|y|")
    past.recorded[1] = operations
    data, [clash] = past.merge([1, 2])
    assert (data, clash.kind, clash.place) == (b"a\nb\ny\n", "overlap", None)


def test_saves_with_no_operations_of_their_own_are_worked_out():
    past = forked("we meet Monday at ten|", "we meet Friday at ten|x|", "we meet Monday at two|y|")
    past.save([1, 2], lines("we meet Friday at two|x|y|z|"))
    past.save([1], lines("We meet Friday at ten|"))
    past.recorded = dict.fromkeys(past.recorded)
    assert past.merge([3, 4]) == (lines("We meet Friday at two|y|z|"), ())


def test_only_a_word_merge_needs_an_ancestor_and_only_an_erasure_changes_its_result():
    def lacking(past, error):
        def chunks(version, start=0):
            if not version.parents:
                raise error
            return [past.blobs[version.blob]]

        past.chunks = chunks
        return past

    apart, one_line = ("a|b|", "A|b|", "a|B|"), ("a - b|", "A - b|", "a - B|")
    assert lacking(forked(*apart), MissingBlob).merge([1, 2]) == (b"A\nB\n", ())
    with pytest.raises(MissingBlob):
        lacking(forked(*one_line), MissingBlob).merge([1, 2])
    data, [clash] = lacking(forked(*one_line), Unmergeable).merge([1, 2])
    assert (data, clash.kind) == (b"a - B\n", "overlap")


LOG = b"an ordinary entry in a long log\n" * (MERGE_BYTES // 30)


@pytest.mark.parametrize("log", [LOG, b"1\r\n" * (MERGE_LINES + 1), LOG[: MERGE_BYTES - 32 * 9]])
def test_appends_to_a_text_of_any_size_are_all_kept(log):
    x, y, z, w = (name * 400 + log[log.index(b"\n") - 1 :][:2] for name in (b"x", b"y", b"z", b"w"))
    crossing = history(
        ((), log), ((0,), log + x), ((0,), log + y), ((1, 2), log + x + y + z), ((1,), log + x + w)
    )
    assert run(crossing, "log.jsonl") == (log + x + w + y + z, [])


@pytest.mark.parametrize("changed", [b"x" + LOG, LOG[:-9] + b"x\n", LOG[:-32], b""])
def test_appends_follow_any_other_change_to_a_large_text(changed):
    assert run(fork(LOG, changed, LOG + b"y\n")) == (changed + b"y\n", [])


def test_appends_to_an_unended_last_line_of_a_changed_large_text_start_a_line():
    assert run(fork(LOG + b"z", b"x" + LOG + b"z", LOG + b"z\ny")) == (b"x" + LOG + b"z\ny", [])


@pytest.mark.parametrize(
    ("first", "last"),
    [(b"x" + LOG, LOG[:-32]), (LOG + b"\0", LOG + b"y\n")],
    ids=["both change it", "it is no text"],
)
def test_otherwise_a_large_file_is_taken_whole(first, last):
    assert run(fork(LOG, first, last)) == (last, OVERLAP)


def test_far_apart_edits_merge_in_a_repetitive_note():
    base = random.Random(1).choices([b"a\n", b"b\n", b"\n"], k=20_000)
    ours, theirs = [b"b\n", *base[:-9], *base[-7:]], [*base[:9000], b"new\n", *base[9000:]]
    expected = b"".join([b"b\n", *theirs[:-9], *theirs[-7:]])
    assert run(fork(*map(b"".join, (base, ours, theirs)))) == (expected, [])


def test_a_long_time_apart_is_merged_from_a_few_reads():
    past, heads = Past(), [0, 0]
    texts = [b"log\n", b"log\n"]
    past.save([], texts[0])
    for number in range(600):
        texts[side := number % 2] += b"%d\n" % number
        heads[side] = past.save([heads[side]], texts[side], f"n{side}")
    past.reads = 0
    assert past.merge(heads) == (texts[0] + texts[1][4:], ())
    assert past.reads < 6


def append(data, node, turn):
    return data + b"line %d %d\n" % (node, turn)


def set_word(data, node, turn):
    words = data.split(b" - ")
    words[node] = b"%d" % turn
    return b" - ".join(words)


def set_key(data, node, turn):
    return json.dumps(json.loads(data) | {str(node): turn}).encode()


@pytest.mark.parametrize(
    ("path", "start", "change"),
    [
        ("n.md", b"log\n", append),
        ("n.md", b"a - b - c - d\n", set_word),
        ("n.json", b"{}", set_key),
    ],
)
def test_saves_that_keep_crossing_cost_no_more_late_than_early(path, start, change):
    mesh, costs, expected = Mesh(3, start, path=path), [], start
    with patch.object(Replay, "_play", autospec=True, side_effect=Replay._play) as play:
        for turn in range(60):
            before = mesh.past.reads + mesh.past.lookups + play.call_count
            saves = [mesh.save(n, lambda data, n=n, t=turn: change(data, n, t)) for n in range(3)]
            for node in range(3):
                mesh.receive(node, saves)
                expected = change(expected, node, turn)
            costs.append(mesh.past.reads + mesh.past.lookups + play.call_count - before)
    assert max(costs[10:]) <= costs[9]
    data, listed = mesh.final()
    assert not listed
    assert json.loads(data) == json.loads(expected) if path == "n.json" else data == expected
