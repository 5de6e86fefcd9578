"""The merge's properties, through real commits, the index and the folder."""

import os
import random
import re
from collections import Counter

import pytest

from tests.support.vaults import meet
from tests.vault.history.test_record import state
from tests.vault.history.test_restored import back_up
from tests.vault.merge.writers import WORD, Editors
from vault.history.merges import Merges

SEEDS = range(int(os.environ.get("MERGE_SEEDS", 2)))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_word_is_lost_doubled_or_made_up_unlisted(a, b, c, replica, monkeypatch, seed):
    """A late joiner, which remembers no earlier merge, must agree."""
    editors, replicas, named, saved = Editors(seed), (a, b, c), set(), set()

    def result(*arguments, real=Merges.result):
        merged = real(*arguments)
        lines = (line for clash in merged.clashes for side in clash.sides for line in side.lines)
        named.update(WORD.findall(b" ".join(lines)))
        return merged

    monkeypatch.setattr(Merges, "result", result)
    meet(a.save("n.md", Editors.START), b, c)
    for _ in range(60):
        one, other = editors.rng.sample(replicas, 2)
        one.skew = editors.rng.choice([0, 0, -100, 100])
        before = one.files["n.md"]
        assert set(re.findall(r"\w+", before)) <= saved or before.encode() == Editors.START
        text = editors.change(before.encode()).decode()
        saved.update(re.findall(r"\w+", before + text))
        state(one, lambda author, note, new: [author.change(note("n.md"), *new)], text)
        if editors.rng.random() < 0.6:
            other.pull(one)
    meet(a, b, c, replica("late"))
    words = Counter(WORD.findall(a.files["n.md"].encode()))
    excused = named if a.conflicts else set()
    assert set(editors.written) - editors.removed - words.keys() <= excused
    assert {word for word in words if words[word] > 1} <= excused
    assert set(re.findall(r"\w+", a.files["n.md"])) <= saved


@pytest.mark.parametrize("keeps_folder", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_appends_count_once_though_nodes_are_put_back_from_backups(a, b, c, seed, keeps_folder):
    rng, replicas, written = random.Random(seed), (a, b, c), ["# Log\n"]
    shape = ["line {}\n", "\n## Entry\nline {}\n", "line {}\n- done\n"][seed % 3]

    def with_more(replica):
        written.append(shape.format(len(written)))
        return {"n.md": replica.files["n.md"] + written[-1]}

    def wander():
        for _ in range(5):
            one, other = rng.sample(replicas, 2)
            one.save("n.md", with_more(one)["n.md"])
            if rng.random() < 0.6:
                other.pull(one)

    meet(a.save("n.md", written[0]), b, c)
    for one in rng.sample(replicas, 2):
        wander()
        restore = back_up(one, with_more(one))
        one.settle()
        wander()
        rng.choice([other for other in replicas if other is not one]).pull(one)
        restore(keeps_folder=keeps_folder)
        wander()
    meet(a, b, c)
    expected = sorted("".join(written).splitlines())
    assert (sorted(a.files["n.md"].splitlines()), a.conflicts) == (expected, [])
