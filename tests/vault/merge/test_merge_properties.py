import os
import random
import re
from collections import Counter

import pytest

from tests.vault.merge.simulation import Mesh
from tests.vault.merge.writers import WORD, Editors, Writers

SEEDS = range(int(os.environ.get("MERGE_SEEDS", 9)))  # each number of nodes from 2 to 10


def named(listed):
    """A listed conflict excuses only these lines."""
    return b"\n".join(line for clash in listed for side in clash.sides for line in side.lines)


@pytest.mark.parametrize(
    "actions",
    [["append"], ["append", "insert"], ["append", "insert", "block"], ["block", "move"]],
    ids="+".join,
)
def test_added_lines_are_there_once_with_no_clash(actions):
    for seed in SEEDS:
        writers = Writers(seed, actions)
        data, listed = writers.play(150)
        found = [line for line in data.splitlines() if line.startswith(b"line")]
        assert (sorted(found), listed) == (sorted(writers.added), set()), seed


@pytest.mark.parametrize(
    "actions",
    [["append", "block", "rewrite"], ["block", "insert", "rewrite", "rewrite", "delete", "move"]],
    ids="+".join,
)
def test_added_lines_survive_conflicts_and_lost_edits_are_listed(actions):
    lost = 0
    for seed in SEEDS:
        writers = Writers(seed, actions)
        data, listed = writers.play(150)
        counts = Counter(data.splitlines())
        assert all(counts[line] < 2 for line in writers.added + writers.rewritten), seed
        assert set(writers.added) - writers.removed <= counts.keys(), seed
        missing = set(writers.rewritten) - writers.removed - counts.keys()
        assert missing <= set(named(listed).splitlines()), seed
        lost += len(missing)
    assert lost > 5


def test_no_word_is_lost_unlisted_or_made_up():
    for seed in range(3 * len(SEEDS)):
        editors = Editors(seed)
        data, listed = editors.play(100)
        saved = b"".join(editors.mesh.past.blobs.values())
        assert set(re.split(rb"[][,\s]+", data)) <= set(re.split(rb"[][,\s]+", saved)), seed
        wanted = set(editors.written) - editors.removed
        assert wanted <= set(WORD.findall(data + named(listed))), seed
        doubled = {word for word, count in Counter(WORD.findall(data)).items() if count > 1}
        assert doubled <= set(WORD.findall(named(listed))), seed
        assert all(data.count(key) < 2 or key in named(listed) for key in (b"tags:", b"state:")), (
            seed
        )


def test_a_note_that_all_create_under_one_title_keeps_every_line():
    for seed in SEEDS:
        writers = Writers(seed, ["append"], start=None)
        data, _ = writers.play(100)
        assert sorted(data.splitlines()) == sorted([b"# Title", *writers.added]), seed


def test_frontmatter_never_gains_a_key_twice_and_lost_values_are_listed():
    for seed in SEEDS:
        rng, written, replaced = random.Random(seed), [], set()
        mesh = Mesh(2 + seed % 9, b"---\n---\nbody\n")

        def set_key(data, rng=rng, written=written, replaced=replaced):
            entries = re.findall(rb"k\d:.*\n(?:  .*\n)*", data)
            keys = [entry[:2] for entry in entries]
            assert len(keys) == len(set(keys))
            key, value = b"k%d" % rng.randrange(5), b"v%d." % len(written)
            if key in keys:
                replaced.update(re.findall(rb"v\d+\.", entries.pop(keys.index(key))))
            written.append(value)
            entry = key + rng.choice([b": %s\n", b":\n  - %s\n  - more\n"]) % value
            entries.insert(rng.randint(0, len(entries)), entry)
            return b"---\n%s---\nbody\n" % b"".join(entries)

        mesh.wander(rng, 100, lambda node, mesh=mesh, change=set_key: mesh.save(node, change))
        data, listed = mesh.final()
        kept = data + named(listed)
        assert all(value in kept for value in set(written) - replaced), seed


def busy(nodes, saves, start, change):
    """Nodes that save in turn, each before the last half round of saves has reached it."""
    mesh, log = Mesh(nodes, start), []
    for number in range(saves):
        node = number % nodes
        mesh.receive(node, log[: max(0, number - nodes // 2)][-nodes:])
        log.append(mesh.save(node, lambda data, n=number: change(data, n)))
    return mesh.final()


def test_busy_writers_keep_the_repeated_lines_of_their_entries():
    data, listed = busy(10, 50, b"# Log\n", lambda data, n: data + b"\n## Entry\nline %d\n" % n)
    title, *entries = data.split(b"\n## Entry\n")
    assert (title, listed) == (b"# Log\n", set())
    assert sorted(entries) == sorted(b"line %d\n" % n for n in range(50))


def test_busy_writers_each_keep_their_own_line_up_to_date():
    def beat(data, number):
        return re.sub(rb"(node %d:).*" % (number % 6), rb"\1 %d" % number, data)

    data, listed = busy(6, 30, b"".join(b"node %d:\n" % n for n in range(6)), beat)
    assert (data, listed) == (b"".join(b"node %d: %d\n" % (n, 24 + n) for n in range(6)), set())


@pytest.mark.parametrize(
    "shapes",
    [
        [b"\n%s\n", b"%s\n\n", b"%s\n- done\n\n"],
        [b"%s\n", b"\n## Entry\n%s\n", b"%s\n- done\n"],
        [b"%s\n", b"- done\n%s\n", b"%s\n- done\n", b"```\n%s\n```\n\n"],
        [b"## Entry\n%s\n- done\n"],
    ],
    ids=["endings", "headings", "either end", "one template"],
)
def test_appended_blocks_stay_whole_with_their_repeated_lines(shapes):
    for seed in SEEDS:
        rng, mesh, blocks = random.Random(seed), Mesh(3 + seed % 6, b"# Log\n"), []

        def append(data, rng=rng, blocks=blocks):
            blocks.append(rng.choice(shapes) % (b"line %d" % len(blocks)))
            return data + blocks[-1]

        mesh.wander(rng, 150, lambda node, mesh=mesh, change=append: mesh.save(node, change))
        data, listed = mesh.final()
        in_order = [blocks[int(number)] for number in re.findall(rb"line (\d+)", data)]
        assert sorted(in_order) == sorted(blocks), seed
        assert (data, listed) == (b"".join([b"# Log\n", *in_order]), set()), seed


def test_a_line_stays_under_the_heading_that_its_writer_saw():
    def headings(data):
        sections = (section.split(b"\n") for section in data.split(b"## "))
        return {line: heading for heading, *lines in sections for line in filter(None, lines)}

    for seed in range(3 * len(SEEDS)):  # in 7 and 26, moves that earlier merges made cross
        rng, mesh, seen = random.Random(seed), Mesh(3 + seed % 4, b"## Log\n"), {}
        if seed % 2:
            mesh.skews = [rng.randrange(-20, 20) for _ in mesh.skews]

        def append(data, rng=rng, seen=seen):
            line = b"- line %d" % len(seen)
            data += rng.choice([b"", b"\n## Part %d\n" % len(seen)]) + line + b"\n"
            seen[line] = headings(data)[line]
            return data

        mesh.wander(rng, 90, lambda node, mesh=mesh, change=append: mesh.save(node, change))
        data, listed = mesh.final()
        assert (headings(data), listed) == (seen, set()), seed


def restoring(seed, shape, with_peers_lines):
    """Nodes append, and are put back from backups that hold saves which are in no version yet."""
    rng, mesh, blocks, backups = random.Random(seed), Mesh(2 + seed % 4, b"# Log\n"), [], {}
    if seed % 2:  # what is saved again may then come first in order
        mesh.skews = [rng.randrange(-20, 20) for _ in mesh.skews]

    def new(count):
        first = len(blocks)
        blocks.extend(shape % number for number in range(first, first + count))
        return b"".join(blocks[first:])

    def act(node):
        if node in backups and rng.random() < 0.4:
            mesh.heads[node], disk = backups.pop(node)
            mesh.save(node, lambda _: disk + new(rng.randrange(3)), guessed=with_peers_lines)
        elif not backups and rng.random() < 0.3:
            heads = mesh.heads[node]
            if with_peers_lines:  # the vault is copied later than the store
                mesh.receive(node, rng.choice(mesh.heads))
            unsaved = new(rng.choice([0, 2]))
            disk = mesh.state(mesh.heads[node])[0] + unsaved
            backups[node] = heads, disk
            if unsaved:
                mesh.save(node, lambda _: disk + new(rng.randrange(3)))
        else:
            mesh.save(node, lambda data: data + new(1))

    mesh.wander(rng, 60, act)
    return *mesh.final(), b"".join([b"# Log\n", *blocks])


@pytest.mark.parametrize("with_peers_lines", [False, True])
@pytest.mark.parametrize("shape", [b"line %d\n", b"line %d\n- done\n", b"\n## Entry\nline %d\n"])
def test_what_a_restored_node_saves_again_counts_once(shape, with_peers_lines):
    for seed in (*range(3 * len(SEEDS)), 139, 153, 175, 207, 289, 309, 347):  # several restores
        data, listed, written = restoring(seed, shape, with_peers_lines)
        assert (sorted(data.splitlines()), listed) == (sorted(written.splitlines()), set()), seed
        assert all(shape % number in data for number in range(written.count(b"line"))), seed


def test_repeated_lines_among_edits_are_kept_or_listed():
    shapes, counted = [b"%s\n", b"\n## Entry\n%s\n", b"%s\n- done\n"], [b"## Entry", b"- done"]
    for seed in SEEDS:
        rng, mesh, blocks = random.Random(seed), Mesh(3 + seed % 6, b"# Log\n"), []

        def change(data, rng=rng, blocks=blocks):
            if (found := re.findall(rb"line \d+\.", data)) and rng.random() < 0.15:
                line = rng.choice(found)
                return data.replace(line, line[:-1] + b" edited.")
            blocks.append(rng.choice(shapes) % (b"line %d." % len(blocks)))
            return data + blocks[-1]

        mesh.wander(rng, 150, lambda node, mesh=mesh, change=change: mesh.save(node, change))
        data, listed = mesh.final()
        assert listed or all(data.count(c) >= b"".join(blocks).count(c) for c in counted), seed
