"""What each of the five layers stops and lets through, and the format contracts."""

import re
import subprocess
import sys
import time
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from node.memory.check.observe import observe
from node.memory.tools.toolbox import Toolbox
from node.memory.workspace.refusal import RefusedError
from node.memory.write.writer import Writer
from protocol.limits import MIB
from protocol.scoring import judge
from tests.agent.client import new_node


def refused(code, tool, name, **arguments):
    with pytest.raises(RefusedError) as error:
        tool(name, **arguments)
    assert error.value.code == code
    return str(error.value)


def test_the_sandbox_stops_other_files(tool, workspace):
    names = ["SOUL.md", "soul.md", "MEMORY_SPEC.md", "AGENTS.md", "bin/auto-checkpoint", "x.md"]
    names += ["../config.toml", "memory/../SOUL.md", str(workspace / "USER.md"), "memory/a.sh"]
    names += ["memory/archive/a.md", "memory/Archive/a.md", "memory/.a.md", "memory/a\0.md", ""]
    for name in names:
        refused("sandbox", tool, "memory_write", file=name, content="x")
    for name in ("../config.toml", "memory/../../config.toml", "bin/auto-checkpoint", ".env"):
        refused("sandbox", tool, "memory_read", file=name)


def test_the_sandbox_stops_symlinks(tool, workspace, vault, tmp_path):
    (tmp_path / "out.md").write_text("outside")
    for root in (workspace / "memory", vault):
        (root / "link.md").symlink_to(tmp_path / "out.md")
        (root / "dir").symlink_to(tmp_path)
    for name in ("link.md", "dir/out.md"):
        refused("sandbox", tool, "memory_write", file=f"memory/{name}", content="x")
        refused("sandbox", tool, "memory_read", file=f"memory/{name}")
    for name in ("link.md", "dir/out.md", "../out.md", ".obsidian/a.md", str(tmp_path / "out.md")):
        refused("sandbox", tool, "lore_write", path=name, content="x")
        refused("sandbox", tool, "lore_read", path=name)
    assert tool("search", query="outside", scope="shared")["hits"] == []
    assert (tmp_path / "out.md").read_text() == "outside"


def test_the_sandbox_lets_memory_files_through(tool, workspace):
    for name in ("USER.md", "./SELF.md", "memory/项目/plan..b.md"):
        tool("memory_write", file=name, content="text")
        assert (workspace / name).read_text() == "text"
    assert "Seed" in tool("memory_read", file="SOUL.md")["content"]


def test_content_that_is_stopped(tool):
    for text in (
        "<script>alert(1)</script>",
        "see <SCRIPT\nsrc=x>",
        "`unclosed <script>a</script>",
        "```\ncode\n```\n<script>a</script>",
        ">" * 30 + " <script>a</script>",
        "\\`<script>a</script>`",
        "a `\n\n<script>a</script> `",
        "- a `\n- <script>a</script> `",
        "nul\0",
    ):
        refused("content", tool, "write_note", content=text)
        refused("content", tool, "lore_write", path="a.md", content=text)
    refused("content", tool, "record_lesson", tag="error", content="~~~\n<script src=x>\n~~~")
    refused("size", tool, "memory_write", file="USER.md", content="x" * (MIB + 1))


def test_content_that_passes(tool):
    for text in (
        "retrieval (BM25)",
        "retrieval(BM25) and literal_eval(x)",
        "an eval (small)",
        "Call model.eval() before inference",
        "never call `eval(x)` or ``<script>`x`</script>``",
        "```js\neval(x)\n<script></script>\n```",
        "a `path\\` and `eval(x)`",
        "1. Run:\n   ```js\n   eval(x)\n   ```",
        "> ```\n> eval(x)\n> ```",
        "so:\n~~~\nexec(x)",
        "the token: see the password manager",
    ):
        assert tool("write_note", content=text)["warnings"] == []
    assert tool("memory_write", file="USER.md", content="x" * MIB)["warnings"] == []


def test_content_that_warns(tool):
    assert "exec(" in tool("write_note", content="it calls exec(code)")["warnings"][0]
    for text in ("never eval(input)", "window.eval(x)", "使用eval(x)", "df.eval('a + b') is fast"):
        assert "eval(" in tool("write_note", content=text)["warnings"][0]
    assert "script tag" in tool("write_note", content="Put the <script> tag last")["warnings"][0]
    refused("content", tool, "write_note", content="and end it with </script>")
    assert "credential" in tool("write_note", content="API_KEY = " + "a1B2" * 6)["warnings"][0]
    assert tool("write_note", content="plain")["warnings"] == []


def test_what_the_owner_wrote_does_not_block_a_write(tool, workspace):
    (workspace / "USER.md").write_text("<script src=x>\n")
    tool("memory_write", file="USER.md", content="# User\n\n<script src=x>\n")
    refused("content", tool, "memory_write", file="USER.md", content="<script src=y>", append=True)


def test_the_audit_has_every_operation_and_no_content(tool, cli, home):
    tool("memory_write", file="USER.md", content="zebra")
    tool("memory_read", file="USER.md")
    tool("search", query="zebra")
    refused("content", tool, "write_note", content="zebra <script src=x>")
    refused("sandbox", tool, "memory_write", file="SOUL.md", content="zebra")
    entries = [e for e in cli("audit", "--json")["entries"] if e["actor"] == "test"]
    calls = [e for e in entries if e["operation"] != "write"]
    assert [(e["operation"], e["outcome"]) for e in calls] == [
        ("memory_write", "ok"),
        ("memory_read", "ok"),
        ("search", "ok"),
        ("write_note", "content"),
        ("memory_write", "sandbox"),
    ]
    assert calls[0]["hash"] == calls[1]["hash"] != calls[0]["previous_hash"]
    assert "zebra" not in (home.memory / "audit.log").read_text()
    assert len(cli("audit", "SOUL.md", "--refused").splitlines()) == 2


def test_a_backup_is_restored_and_the_restore_undone(tool, cli, workspace):
    original = (workspace / "USER.md").read_text()
    tool("memory_write", file="USER.md", content="oops")
    first = cli("backups", "USER.md", "--json")["backups"][0]["version"]
    for words, expected in (((), original), ((), "oops"), ((first,), original)):
        cli("backups", "USER.md", "--restore", *words)
        assert (workspace / "USER.md").read_text() == expected
    assert "USER.md" in cli("backups")
    assert "Did you mean 'USER.md'" in cli("backups", "USERS.md", code=3)


def test_a_note_survives_its_file_being_overwritten(tool, cli, home, workspace):
    name = tool("write_note", content="precious")["file"]
    (workspace / name).write_text("overwritten")
    Writer(home, workspace).snapshot()
    cli("backups", name, "--restore")
    assert "precious" in (workspace / name).read_text()


def test_the_rate_limit_spans_processes_and_says_when_to_retry(tmp_path, monkeypatch):
    home = new_node(tmp_path / "limited", writes_per_minute=2, writes_per_hour=3)
    toolbox = Toolbox(home, "test")

    def tool(name, **arguments):
        return toolbox.call(name, arguments)

    subprocess.run([sys.executable, "-m", "node", "--home", home.path, "note", "one"], check=True)
    refused("content", tool, "write_note", content="refusals do not count\0")
    tool("lore_write", path="a.md", content="two")
    message = refused("rate", tool, "write_note", content="three")
    assert 30 < int(re.search(r"2 times per minute. Retry in (\d+) seconds", message)[1]) <= 60
    assert tool("context", start=True).warnings == []
    assert Writer(home, toolbox.agent.workspace).create("memory/a.md", b"x", actor="maintenance")
    later = time.time_ns() + 61 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: later)
    tool("write_note", content="three")
    assert "3 times per hour" in refused("rate", tool, "write_note", content="four")


def test_a_broken_contract_is_refused_with_the_reason(tool):
    for file, content, reason in (
        ("MEMORY.md", "# Memory\n", "section"),
        (f"memory/{date.today()}.md", "no heading", "head"),
        ("memory/2001-01-01.md", "# 2001-01-01\n", "archiv"),
        (".learnings/lessons.md", "[musing] Hm (2026-01-01)\n", "tag"),
        ("memory/active-tasks.md", "- task_id: T-20260101-001\n", "title"),
    ):
        assert reason in refused("format", tool, "memory_write", file=file, content=content)


FRAGMENTS = ["a", "port: 1", "port: 2", "\n", "```", "## Recent", "- ", "<!--", "2020-01-01", "[x]"]
FRAGMENTS += ["- task_id: T-20200101-001", "status: running", "**Outcome:** ", '"', "### ", "\r"]
TEXT = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=6).map("".join)
FILES = ["MEMORY.md", "memory/active-tasks.md", "memory/predictions.md", ".learnings/lessons.md"]
FILES += [f"memory/{date.today()}.md", "memory/2020-01-01-notes.md", ".learnings/ERRORS.md"]
FILES += ["memory/Active-Tasks.md", "memory/predictions.md/a.md", "memory/2020-01-01.md/a.md"]
CHOICES = {
    "memory_write": {"file": st.sampled_from(FILES), "content": TEXT, "append": st.booleans()},
    "write_note": {"content": TEXT},
    "write_journal": {"event": TEXT},
    "record_lesson": {"tag": st.just("error"), "content": TEXT},
    "record_prediction": {"decision": TEXT, "prediction": TEXT, "confidence": st.just("Low")},
    "promote_note": {"content": TEXT, "section": st.sampled_from(["active", "recent", "stable"])},
    "task_control": {
        "action": st.sampled_from(["create", "update", "cancel"]),
        "task_id": st.just(f"T-{date.today():%Y%m%d}-001"),
        "goal": TEXT,
        "status": st.sampled_from(["running", "blocked", "done"]),
        "artifacts": st.lists(st.just("no/such/file.txt"), max_size=1),
    },
}
CALLS = st.one_of(st.tuples(st.just(n), st.fixed_dictionaries(a)) for n, a in CHOICES.items())


@settings(max_examples=25)
@given(st.lists(CALLS, min_size=8, max_size=16), st.dictionaries(st.sampled_from(FILES[:7]), TEXT))
def test_no_sequence_of_calls_lowers_the_score(tmp_path_factory, calls, damage):
    toolbox = Toolbox(new_node(tmp_path_factory.mktemp("home")), "test")
    workspace = toolbox.agent.workspace
    for name, text in damage.items():
        (workspace / name).write_text(text)
    scores = [judge(observe(workspace)).score]
    for name, arguments in calls:
        try:
            toolbox.call(name, arguments)
        except RefusedError:
            continue
        scores.append(judge(observe(workspace)).score)
    assert scores == sorted(scores)


def test_what_only_looks_like_code_is_stopped(tool):
    refused("content", tool, "memory_write", file="USER.md", content="<div>\n`<script src=x>`")
    refused("content", tool, "memory_write", file="USER.md", content="- ```\n  a\n<script src=x>")


def test_finishing_setup_does_not_break_a_task(tool):
    tool("task_control", action="create", goal="Set up", artifacts=["BOOTSTRAP.md"])
    assert "task-artifact" in refused("format", tool, "bootstrap_complete")


def test_backups_are_found_however_the_file_is_typed(cli, workspace):
    for typed in ("./USER.md", "user.md", str(workspace / "USER.md")):
        assert cli("backups", typed, "--json")["backups"][0]["file"] == "USER.md"
