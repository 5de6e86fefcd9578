"""The writers' own account, on a plain folder with no node."""

from types import SimpleNamespace

import pytest

from tests.soak import checker, writers
from tests.soak.ledger import Ledger
from tests.soak.outcome import Ending
from tests.support.nodes import tree


@pytest.fixture
def pair(tmp_path):
    """Two writers in one folder, as if sync took no time."""
    ledger = Ledger()
    nodes = (SimpleNamespace(name=name, vault=tmp_path) for name in "ab")
    both = [writers.Writer(node, number, ledger, 1) for number, node in enumerate(nodes)]
    both[0].plant(4)
    return both


def while_thinking(monkeypatch, act):
    clock = SimpleNamespace(time=writers.time.time, sleep=lambda seconds: seconds and act())
    monkeypatch.setattr(writers, "time", clock)


def problems(writer):
    return checker.check(writer.ledger, {"a": Ending(tree(writer.node.vault))})


def test_writers_that_shuffle_names_lose_and_misplace_nothing_themselves(pair, monkeypatch):
    a, b = pair
    while_thinking(monkeypatch, b.swap_names)
    for _ in range(20):
        for way in (b.chain_names, a.think_over_note, b.reuse_name, a.edit_line, b.save_by_rename):
            way()
    assert problems(a) == []
    actions = {save.action.partition(" from ")[0] for save in a.ledger.actions}
    assert actions >= {"swap", "chain", "reuse name", "think and save"}


def test_a_line_that_a_thinking_writer_saves_over_counts_as_lost(pair, monkeypatch):
    a, b = pair
    while_thinking(monkeypatch, b.append_to_log)
    for _ in range(20):
        a.think_over_log()
    found = problems(a)
    assert found and all(kind == "lost" and "append by b" in detail for kind, detail in found)
