import re
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from node.memory.tools.budget import Part, compose
from node.memory.tools.toolbox import Toolbox
from node.memory.workspace.tool_table import BLOCK_END, BLOCK_START, tools_block
from tests.agent.client import new_node

TODAY = date.today()


def parts_of(prompt):
    pieces = re.split(r"^=== (.*) ===\n", prompt, flags=re.MULTILINE)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def test_the_order(tool, workspace):
    tool("write_note", content="a note")
    events = "".join(f"## 10:0{n}\n**Event:** number {n}\n" for n in range(7))
    (workspace / f"memory/{TODAY - timedelta(days=2)}.md").write_text(events)
    (workspace / "skills/tea").mkdir(parents=True)
    (workspace / "skills/tea/SKILL.md").write_text("---\ndescription: Brews\n---\n")
    reply = tool("context", caller="a group chat")
    parts = parts_of(reply["prompt"])
    assert list(parts) == [
        *("IDENTITY.md", "SOUL.md", "USER.md", "FRIENDS.md", "MEMORY.md", "SELF.md"),
        *(f"memory/{TODAY}.md", f"memory/{TODAY}-notes.md"),
        *("Recent journal", "Skills", "Caller", "Tools"),
    ]
    assert re.findall(r"number (\d)", parts["Recent journal"]) == list("23456")
    assert reply["cut"] == []


def test_a_long_file_takes_the_rest_but_not_the_shares_of_others(tool, workspace):
    (workspace / "USER.md").write_text("user line\n" * 9000)
    (workspace / "SELF.md").write_text("s" * 5000)
    (workspace / f"memory/{TODAY}-notes.md").write_text("- old\n" * 900 + "- newest\n")
    reply = tool("context")
    kept = {cut["part"]: cut["kept"] for cut in reply["cut"]}
    assert (kept["SELF.md"], 7500 < reply["tokens"] <= 8000) == (600, True)
    assert kept["USER.md"] > 20_000
    assert "- newest" in reply["prompt"]
    assert "SELF.md to 600 of 5000" in parts_of(reply["prompt"])["Cut to fit"]


def test_the_budget_and_shares_are_settings(tmp_path):
    home = new_node(tmp_path, context_tokens=2000, context_shares={"self": 900, "SOLE.md": 1})
    for name in ("IDENTITY.md", "SELF.md"):
        (home.path / "workspace" / name).write_text("x" * 50_000)
    reply = Toolbox(home, "test").call("context", {}).record()
    assert reply["tokens"] <= 2000
    assert {"part": "SELF.md", "kept": 900, "total": 50_000} in reply["cut"]
    assert "Did you mean 'SOUL.md'" in reply["warnings"][0]


@given(st.lists(st.tuples(st.text("a中\n"), st.integers(1, 9), st.booleans())), st.integers(1, 400))
def test_what_is_kept_is_whole_text_or_reported(specs, tokens):
    parts = [Part(f"part{number}", *spec) for number, spec in enumerate(specs)]
    prompt, cuts = compose(parts, tokens)
    for part in parts:
        assert part.text.strip() in prompt or part.name in [cut.part for cut in cuts]


def test_a_start_hands_over_boot_and_tasks_and_is_logged_once(tool, cli, workspace, vault):
    (vault / "note.md").write_text("from a peer")
    for status in ("done", "blocked"):
        tool("task_control", action="create", goal=f"is {status}", status=status)
    for prompt in (cli("context", "--boot"), tool("context", start=True)["prompt"]):
        parts = parts_of(prompt)
        assert parts["BOOT.md"].strip() == (workspace / "BOOT.md").read_text().strip()
        assert ("is blocked" in prompt, "is done" in prompt) == (True, False)
        assert "from a peer" not in prompt
    [summary] = re.findall(r"— Boot\n- (.*)", (workspace / f"memory/{TODAY}.md").read_text())
    assert (summary.count("."), "1 blocked" in summary) == (3, True)


@pytest.mark.parametrize("ours", [True, False])
def test_only_our_own_tool_table_is_refreshed(tool, workspace, ours):
    old = f"{BLOCK_START}\nold\n{BLOCK_END}" if ours else "old"
    (workspace / "TOOLS.md").write_text(f"# Mine\n{old}\nafter\n")
    tool("context", start=True)
    new = tools_block() if ours else old
    assert (workspace / "TOOLS.md").read_text() == f"# Mine\n{new}\nafter\n"


def test_a_file_that_cannot_be_read_is_named_and_the_rest_is_given(tool, workspace):
    (workspace / "USER.md").unlink()
    (workspace / "USER.md").mkdir()
    (workspace / "SELF.md").write_bytes(b"\xef\xbb\xbfcaf\xe9\r\nnext")
    reply = tool("context")
    assert "USER.md is not a regular file" in reply["warnings"][0]
    assert parts_of(reply["prompt"])["SELF.md"].strip() == "caf\ufffd\nnext"
