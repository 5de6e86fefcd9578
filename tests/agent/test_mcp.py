"""Every tool, through the official client and a real server process, with the node stopped."""

import re
import time
from datetime import date
from pathlib import Path

import pytest

from node.memory.workspace.tool_table import TOOLS
from tests.agent.client import new_node, serving


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return new_node(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def tools(home):
    with serving(home) as tools:
        yield tools


def found(tools, query, expected):
    deadline = time.monotonic() + 10
    while (paths := [hit["path"] for hit in tools("search", query=query)["hits"]]) != expected:
        assert time.monotonic() < deadline, paths
    return True


def test_the_listing_has_every_tool_and_its_arguments(tools, workspace):
    listed = tools.listed()
    assert list(listed) == list(TOOLS)
    assert all(f"`{name}`" in (workspace / "TOOLS.md").read_text() for name in listed)
    schema = listed["task_control"].input_schema
    assert {"action", "task_id", "goal", "status", "limit"} <= schema["properties"].keys()
    assert (schema["type"], schema["required"]) == ("object", ["action"])


def test_the_manual_has_every_tool_and_argument(tools):
    manual = (Path(__file__).parents[2] / "docs/tools.md").read_text()
    for name, tool in tools.listed().items():
        [row] = re.findall(
            rf"^\| `{name}` \| {TOOLS[name].profile} \|([^|]*)", manual, re.MULTILINE
        )
        assert re.findall(r"`(\w+)`", row) == list(tool.input_schema["properties"])


def test_memory_files(tools):
    tools("memory_write", file="FRIENDS.md", content="# Friends\n")
    tools("memory_write", file="friends.md", content="- the night shift", append=True)
    assert tools("memory_read", file="FRIENDS.md")["content"] == "# Friends\n- the night shift\n"
    writable = {row["file"]: row["writable"] for row in tools("memory_list")["files"]}
    assert (writable["FRIENDS.md"], writable["SOUL.md"]) == (True, False)
    assert "cannot write" in tools.refusal("memory_write", file="SOUL.md", content="x")


def test_identity_and_soul(tools, workspace):
    tools("identity_update", section="name", content="Wren")
    assert "## Name\n\nWren\n\n## Role" in (workspace / "IDENTITY.md").read_text()
    soul = tools("soul_info")
    assert (soul["seed"], len(soul["traits"])) == (7, 8)
    assert f"Openness {soul['traits']['Openness']:.2f}" in tools("soul_explain")["explanation"]
    assert tools("bootstrap_complete")["removed"]
    assert not (workspace / "BOOTSTRAP.md").exists()
    assert not tools("bootstrap_complete")["removed"]


def test_a_note_is_found_promoted_and_in_the_context(tools, workspace):
    note = tools("write_note", content="The boiler wants descaling")
    [hit] = tools("search", query="descale")["hits"]
    assert (hit["path"], hit["scope"], hit["node"]) == (note["file"], "private", "desk")
    tools("promote_note", note_id=note["note_id"])
    assert f"- The boiler wants descaling ({date.today()})" in (workspace / "MEMORY.md").read_text()
    assert tools("context")["prompt"].count("The boiler wants descaling") == 2


def test_journal_lesson_and_prediction(tools, workspace):
    daily = tools("write_journal", event="Shipped", outcome="Fine", importance=0.9, tags=["a b"])
    assert "- **Importance:** 0.9\n- **Tags:** #a-b\n" in (workspace / daily["file"]).read_text()
    lesson = tools("record_lesson", tag="Pattern", content="Back up first")
    assert f"[pattern] Back up first ({date.today()})\n" in (workspace / lesson["file"]).read_text()
    made = tools("record_prediction", decision="Cache", prediction="Faster", confidence="high")
    assert "**Confidence:** High\n**Outcome:**\n" in (workspace / made["file"]).read_text()


def test_tasks(tools):
    task_id = tools("task_control", action="create", goal="Paint")["task"]["task_id"]
    tools("task_control", action="update", task_id=task_id, status="running")
    assert tools("task_control", action="get", task_id=task_id)["task"]["owner"] == "desk"
    assert f"{task_id} (running) Paint" in tools("context", start=True)["prompt"]
    tools("task_control", action="cancel", task_id=task_id)
    assert tools("task_control", action="list", status="cancelled")["total"] == 1


def test_lore(tools, vault):
    tools("lore_write", path="ops/plan.md", content="quince")
    assert [hit["scope"] for hit in tools("search", query="quince")["hits"]] == ["shared"]
    read = tools("lore_read", path="ops/plan.md")
    tools("lore_write", path="ops/plan.md", content="medlar")
    stale = {"path": "ops/plan.md", "content": "x", "expected_hash": read["hash"]}
    assert "Read it again" in tools.refusal("lore_write", **stale)
    assert (vault / "ops/plan.md").read_text() == "quince\nmedlar\n"
    assert tools("lore_read", path="ops")["entries"] == ["plan.md"]
    assert tools("mesh_status")["running"] is False


def test_search_follows_files_that_others_change(tools, vault):
    assert found(tools, "gooseberry", [])
    (vault / "a/b").mkdir(parents=True)
    (vault / "a/b/fruit.md").write_text("gooseberry")
    assert found(tools, "gooseberry", ["a/b/fruit.md"])
    (vault / "a").rename(vault / "c")
    assert found(tools, "gooseberry", ["c/b/fruit.md"])
    (vault / "c/b/fruit.md").write_text("damson")
    assert found(tools, "gooseberry", [])
    (vault / "c").rename(vault.parent / "elsewhere")
    assert found(tools, "damson", [])


def test_bad_calls_say_what_is_wrong(tools):
    assert "It takes content" in tools.refusal("write_note", text="x")
    assert "one of: list, get" in tools.refusal("task_control", action="delete")
    assert "Did you mean 'write_note'" in tools.refusal("write_notes")


def test_a_profile_holds_for_calls_as_well_as_the_listing(home):
    with serving(home, "--profile", "minimal") as tools:
        assert set(tools.listed()) == {n for n, t in TOOLS.items() if t.profile == "minimal"}
        assert "coding profile" in tools.refusal("lore_write", path="a.md", content="x")
        assert "lore_write" not in tools("context")["prompt"]
    assert not (home.path / "vault/a.md").exists()
