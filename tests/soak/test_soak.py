import subprocess
from copy import deepcopy
from pkgutil import resolve_name

import pytest

from tests.soak import checker, outcome
from tests.soak.faults import KINDS, needs_of
from tests.soak.ledger import Ledger, Save
from tests.soak.outcome import Conflict, Ending, Rest
from tests.soak.run import Plan, soak
from tests.soak.weakened import SAFEGUARDS
from tests.support.needs import lacking, need
from tests.support.nodes import save

LOGGED, NOTED, PICTURE = b"- [a.1] logged.", b"- [a.2] noted.", b"- [a.3] drawn."
MARKER = b"PRIVATE000x000004"


@pytest.mark.timeout(600)  # a busy machine takes minutes
def test_four_nodes_lose_and_leak_nothing_through_every_fault(tmp_path):
    need(*needs_of(KINDS))
    # Only the long soak reuses names: whether a swap meets a peer's rename is left to chance.
    plan = Plan(nodes=4, seconds=10, rate=20, settle_seconds=80, rest_seconds=2, reuses_names=False)
    result = soak(plan, tmp_path)
    assert not result.problems, f"The homes and logs are in {tmp_path}"
    assert set(result.faults) == set(KINDS)
    assert result.fates["in the vault"] > 50


@pytest.fixture
def ledger():
    paths = {LOGGED: "logs/0.md", NOTED: "notes/x.md", PICTURE: "media/x.png"}
    return Ledger(
        saved={line: Save("a", "append", path, 0) for line, path in paths.items()},
        attachments={PICTURE + b"\0\1"},
        markers={MARKER: Save("a", "copy", "private/idea.md", 0)},
    )


@pytest.fixture
def endings():
    files = {"logs/0.md": LOGGED, "notes/x.md": NOTED, "media/x.png": PICTURE + b"\0\1"}
    own = Ending(files | {"private/idea.md": MARKER}, held=["private/idea.md"])
    return {"a": own, "b": Ending(files)}


def kinds(ledger, endings):
    return {problem.kind for problem in checker.check(ledger, endings)}


def everywhere(endings, files=(), conflicts=()):
    for ending in endings.values():
        ending.files.update(files)
        ending.conflicts = deepcopy(list(conflicts))


def test_a_sound_ending_passes(ledger, endings):
    assert kinds(ledger, endings) == set()


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        ({"notes/x.md": b""}, "lost"),
        ({"notes/x.md": NOTED[:-3]}, "lost"),
        ({"notes/x.md": NOTED + b"\n" + NOTED}, "doubled"),
        ({"notes/y.md": NOTED}, "doubled"),
        ({"media/x.png": PICTURE + b"\0"}, "garbled"),
        ({"private/idea.md": MARKER}, "leaked"),
    ],
)
def test_a_fault_that_all_nodes_share_is_caught(ledger, endings, files, kind):
    everywhere(endings, files)
    assert kinds(ledger, endings) == {kind}


@pytest.mark.parametrize(
    ("field", "value", "kind"),
    [
        ("files", {}, "unequal"),
        ("tree", "another", "unequal"),
        ("conflicts", [Conflict("notes/x.md", "overlap", {})], "unequal"),
        ("held", ["notes/x.md"], "held"),
        ("damage", "missing blob", "damaged"),
        ("markers_in_home", {MARKER}, "leaked"),
        ("rest", Rest(commits=1), "restless"),
        ("rest", Rest(files_touched=1), "restless"),
        ("rest", Rest(cpu_share=0.1), "restless"),
        ("rest", Rest(packets=100), "restless"),
    ],
)
def test_a_fault_on_one_node_is_caught(ledger, endings, field, value, kind):
    setattr(endings["b"], field, value)
    assert kinds(ledger, endings) == {kind}


def test_a_removed_line_is_not_lost(ledger, endings):
    everywhere(endings, {"notes/x.md": b""})
    ledger.removed[NOTED] = Save("b", "edit line", "notes/x.md", 1)
    assert kinds(ledger, endings) == set()


def test_a_replaced_disk_accounts_only_for_lines_that_never_left_it(ledger, endings):
    everywhere(endings, {"notes/x.md": b""})
    ledger.on_lost_disk.add(NOTED)
    assert kinds(ledger, endings) == set()
    endings["b"].lines_in_git.add(NOTED)
    assert kinds(ledger, endings) == {"lost"}


def test_a_restored_nodes_repeat_may_stay_but_not_in_a_log(ledger, endings):
    ledger.committed_twice |= {NOTED, LOGGED}
    everywhere(endings, {"notes/x.md": NOTED * 2})
    assert kinds(ledger, endings) == set()
    everywhere(endings, {"logs/0.md": LOGGED * 2})
    assert kinds(ledger, endings) == {"doubled"}


def test_a_marker_in_an_unreachable_git_object_is_caught(ledger, endings, tmp_path):
    store, note = tmp_path / "home" / "store.git", tmp_path / "note"
    save(note, MARKER)
    subprocess.run(["git", "init", "--quiet", "--bare", store], check=True)
    subprocess.run(["git", f"--git-dir={store}", "hash-object", "-w", note], check=True)
    outcome.search_home(store.parent, endings["a"])
    assert kinds(ledger, endings) == {"leaked"}


@pytest.mark.parametrize("safeguard", SAFEGUARDS)
def test_each_safeguard_is_still_where_it_is_taken_out(safeguard):
    assert callable(resolve_name(SAFEGUARDS[safeguard][0]))


def test_a_missing_program_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "wirefilter" in lacking(*needs_of(["kill", "delay"]))
    assert "wirefilter" not in lacking(*needs_of(["kill"]))
