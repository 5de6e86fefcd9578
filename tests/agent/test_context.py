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


KEEPS = st.sampled_from(["start", "end", "newest entries"])


@given(st.lists(st.tuples(st.text("a中\n# "), st.integers(1, 9), KEEPS)), st.integers(1, 400))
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


@pytest.mark.parametrize("fault", ["link", "utf-16", "case"])
def test_a_memory_file_that_cannot_be_used_is_named(tool, cli, workspace, tmp_path, fault):
    file = workspace / "MEMORY.md"
    if fault == "link":
        file.symlink_to(file.rename(tmp_path / "elsewhere.md"))
    elif fault == "utf-16":
        file.write_text("- a fact", "utf-16")
    elif file.rename(workspace / "memory.md") and file.exists():
        return  # this disk ignores case, so the file can be used
    [warning] = tool("context")["warnings"]
    assert "Left out" in warning
    assert "MEMORY.md" in warning


def test_a_stray_nul_does_not_cost_a_whole_file(tool, workspace):
    (workspace / "MEMORY.md").write_bytes(b"- one\0\n- two\n")
    assert "- two" in tool("context")["prompt"]


def test_a_long_memory_keeps_the_newest_of_each_section(tool, workspace):
    file = workspace / "MEMORY.md"
    facts = "".join(f"- Project {n} keeps its notes in folder {n * 7}\n" for n in range(1500))
    text = file.read_text().replace("## Archive", f"{facts}\n## Archive")
    file.write_text(text.replace("## Recent", f"- Moving house ({TODAY})\n\n## Recent"))
    tool("promote_note", content="Never deploy on Fridays")
    parts = parts_of(tool("context")["prompt"])
    for kept in ("Fridays", "Moving house", "Project 1499 ", "## Stable"):
        assert kept in parts["MEMORY.md"]
    assert "Project 0 " not in parts["MEMORY.md"]
    assert re.search(r"MEMORY.md to \d+ of \d+ \(oldest cut\)", parts["Cut to fit"])


@pytest.mark.parametrize("order", [1, -1])
def test_newest_means_by_date_where_there_are_dates(order):
    days = [TODAY - timedelta(days=age) for age in range(300)]
    text = "\n".join(f"- A fact ({day})\n  in two lines" for day in days[::order])
    prompt, _ = compose([Part("MEMORY.md", text, 1, "newest entries")], 200)
    kept = re.findall(r"\((.{10})\)\n  in two lines", prompt)
    assert len(kept) > 10
    assert sorted(kept, reverse=True) == [str(day) for day in days[: len(kept)]]


def test_the_briefing_keeps_the_newest_lessons_and_says_what_was_cut(tool, cli, workspace):
    lessons = "".join(f"[pattern] Lesson {n} {'x' * (n % 400)} ({TODAY})\n" for n in range(900))
    (workspace / ".learnings/lessons.md").write_text(lessons)
    tool("record_lesson", tag="correction", content="Use pnpm, never npm")
    for number in range(12):
        tool("task_control", action="create", goal=f"Task {number} " + "y" * 80)
    briefing = cli("context", "--boot")
    assert len(briefing) < 2000
    for kept in ("never npm", "Lesson 899", "Task 0", "more in memory/active-tasks.md"):
        assert kept in briefing
    left = re.search(r"\((\d+) more in .learnings/lessons.md", briefing)
    assert int(left[1]) + briefing.count("- [") == 901


def test_a_coding_agent_has_its_personality_only_in_the_workspace(
    cli, tool, workspace, tmp_path, monkeypatch
):
    tool("record_lesson", tag="correction", content="Use pnpm")
    monkeypatch.chdir(tmp_path)
    assert list(parts_of(cli("context", "--start", "--agent", "claude-code"))) == [
        *("USER.md", "MEMORY.md", "Lessons", f"memory/{TODAY}.md"),
        *("Shared vault", "Tasks to resume"),
    ]
    briefing = cli("context", "--boot", "--agent", "claude-code")
    assert list(parts_of(briefing)) == ["Loremesh", "Your lessons, newest first", "Tasks to resume"]
    assert ("mcp__loremesh__search" in briefing, "setup" in briefing) == (True, False)
    monkeypatch.chdir(workspace)
    at_home = parts_of(cli("context", "--start", "--agent", "claude-code"))
    assert {"SOUL.md", "BOOTSTRAP.md"} <= at_home.keys()


def test_openclaw_is_not_sent_what_it_has_nor_more_than_it_takes(cli, workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    (workspace / f"memory/{TODAY}-notes.md").write_text("- a note\n" * 9000)
    prompt = cli("context", "--start", "--agent", "openclaw")
    briefing = cli("context", "--boot", "--agent", "openclaw")
    loaded = {"IDENTITY.md", "SOUL.md", "USER.md", "MEMORY.md", "BOOT.md", "BOOTSTRAP.md", "Tools"}
    assert not loaded & (parts_of(prompt).keys() | parts_of(briefing).keys())
    assert 11_000 < len(prompt) <= 12_000
    assert "loremesh__memory_read has the rest" in prompt
