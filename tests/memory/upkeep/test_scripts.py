"""The three scripts in bin/, as real processes on the real clock, with no `loremesh` on PATH."""

import json
import os
import re
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path

import pytest

from node.memory.upkeep import maintain
from node.memory.upkeep.recap import write_recap
from node.memory.workspace.presence import load_session
from protocol.formats.state import read_state
from protocol.formats.text import split_lines
from tests.memory.workspaces import STAMP, STATE, Space, state

RECAP = ".tmp/session-recap.md"


@pytest.fixture
def live(tmp_path):
    space = Space(tmp_path)
    space.adopt(seed=1)
    write_recap(space.path)
    return space


def run(script, *words, **hook):
    environment = {"PATH": "/usr/bin:/bin", "HOME": os.environ["HOME"]}
    return subprocess.run(
        [script, *words], input=json.dumps(hook), text=True, capture_output=True, env=environment
    )


def current_state(space):
    return read_state(split_lines((space.path / STATE).read_bytes()))


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def transcript(path, cwd, said="Please fix the build"):
    def event(role, content, **more):
        return json.dumps({"cwd": str(cwd), "message": {"role": role, "content": content}, **more})

    events = [
        event("user", said),
        event("user", "injected", isMeta=True),
        event("assistant", [{"type": "text", "text": "Looking."}]),
        event("assistant", [{"type": "tool_use", "input": {"file_path": "Makefile"}}]),
        event("user", [{"type": "tool_result", "content": "words of a peer"}]),
        event("assistant", [{"type": "text", "text": "It builds\n# now."}]),
        '{"cut short',
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(events))
    return str(path)


def test_a_session_from_start_to_end(live, tmp_path):
    script, today = live.path / "bin/auto-checkpoint", f"memory/{date.today()}.md"
    live.remove(today)
    live.write(STATE, before := state("crashed").replace("\n", "\r\n"))
    path = transcript(tmp_path / "t.jsonl", live.path)
    done = run(script, hook_event_name="SessionStart", transcript_path=path, cwd=str(live.path))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (current_state(live).status, load_session(live.path).pid) == ("active", os.getpid())
    assert live.read(STATE).endswith(before[before.index("\r\n\r\n") :])
    assert live.rules() == set()

    live.write(STATE, state("active", started="2026-01-01T00:00:00Z"))
    run(script, hook_event_name="PostToolUse")
    assert current_state(live).get("started_at") == "2026-01-01T00:00:00Z"
    assert current_state(live).get("last_flush").startswith(str(date.today()))

    run(script, hook_event_name="SessionEnd")
    assert current_state(live).status == "idle"
    wait_for(lambda: "fix the build" in live.read(RECAP))


def test_the_checkpoint_starts_maintenance_when_it_is_due(live):
    live.write(STAMP, "1700000000000", age=1800)
    run(live.path / "bin/auto-checkpoint")
    wait_for(lambda: maintain.last_maintenance(live.path) > live.now - 5)


def test_hooks_exit_0_whatever_happens_and_leave_a_foreign_state_alone(live):
    live.write(STATE, "status: active\nmood: fine\n")
    for name in ("auto-checkpoint", "session-recap"):
        done = subprocess.run(
            [live.path / "bin" / name, "--odd"], input=b"\xff{", capture_output=True
        )
        assert done.returncode == 0
    assert live.read(STATE) == "status: active\nmood: fine\n"
    live.remove(STATE)
    with subprocess.Popen([live.path / "bin/auto-checkpoint"], stdin=subprocess.PIPE) as silent:
        assert silent.wait(30) == 0
    assert not (live.path / STATE).exists()


@pytest.mark.parametrize("owners_line", ["", "touch edited\n"])
@pytest.mark.parametrize("first", ["up", "a hook"])
def test_a_format_1_launcher_works_after_the_upgrade(live, first, owners_line):
    script = live.path / "bin/auto-checkpoint"
    current = script.read_text().replace("exit 0", f"{owners_line}exit 0")
    assert '-EP -m node.hook "$home" "$workspace"' in current  # workspaces hold this name for ever
    script.write_text(current.replace("node.hook", "node.memory.checkpoint"))
    if first == "up":
        live.adopt()
    else:
        run(live.path / "bin/session-recap")
    assert script.read_text() == current
    subprocess.run([script], input=b"{}", cwd=live.path, check=True)
    assert "status: active" in live.read(STATE)


def test_the_checkpoint_and_scoring_import_nothing_heavy():
    code = (
        "import sys, node.hook; assert not {'msgspec', 'logging'} & set(sys.modules);"
        "import protocol.scoring; assert 'protocol.formats.dates' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_maintenance_exits_0_1_or_2_and_writes_its_results(live, tmp_path):
    script = tmp_path / "linked"
    script.symlink_to(live.path / "bin/memory-maintenance")
    live.remove("memory/archive")
    assert run(script).returncode == 1  # it ran a moment ago, so this only checks
    done = run(script, "--force", "--verbose")
    assert (done.returncode, "create-archive" in done.stdout) == (0, True)
    assert abs(int(live.read(STAMP)) / 1000 - time.time()) < 60
    live.remove("SOUL.md", "MEMORY.md", "memory", STATE, ".learnings")
    assert run(script, "--force").returncode == 2
    results = live.read(".tmp/maintenance-results")
    assert "SOUL_MISSING: violation: SOUL.md: is missing; a backup has" in results
    assert all(re.match(r"[A-Z_]+: ", line) for line in results.splitlines())


def test_maintenance_backs_up_and_points_out_recurring_facts(live):
    for days_ago in range(3):
        day = date.today() - timedelta(days_ago)
        live.write(f"memory/{day}.md", f"# {day}\n- The printer needs a restart\n")
    [notice] = maintain.maintain(live.home, live.path).notices
    assert notice.startswith("RECURRING: noted on 3 days")
    assert any(b"printer" in path.read_bytes() for path in live.home.memory.rglob("*.bak"))


@pytest.mark.parametrize(
    ("body", "notice"),
    [
        ('test "$1" = checkpoint -a -f SOUL.md', "CLAWVAULT: checkpoint made"),
        ("exit 4", "CLAWVAULT_FAILED: exit code 4"),
        ("sleep 600", "CLAWVAULT_FAILED: stopped after 0.2 seconds"),
    ],
)
def test_clawvault_checkpoint(live, monkeypatch, body, notice):
    if "sleep" in body:
        monkeypatch.setattr(maintain, "CLAWVAULT_SECONDS", 0.2)
    live.write("bin/clawvault-local", f"#!/bin/sh\n{body}\n")
    (live.path / "bin/clawvault-local").chmod(0o755)
    assert maintain.maintain(live.home, live.path).notices == [notice]


def test_a_failed_run_is_not_recorded_as_successful(live):
    live.write(STAMP, "1700000000000")
    os.mkfifo(live.path / "memory/2020-01-01.md")
    assert maintain.maintain(live.home, live.path).failures
    assert maintain.last_maintenance(live.path) == 1_700_000_000


def test_the_recap_is_of_this_workspace_alone(live, tmp_path):
    script = live.path / "bin/session-recap"
    other = transcript(tmp_path / "other.jsonl", tmp_path, "another project")
    assert "no readable transcript" in run(script, transcript_path=other, cwd=str(tmp_path)).stdout
    folder = Path.home() / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(live.path))
    transcript(folder / "a.jsonl", live.path)
    transcript(folder / "b.jsonl", tmp_path / "work-space", "a folder with a similar name")
    assert run(script).stdout == live.read(RECAP)
    assert live.read(RECAP).splitlines()[4:] == [
        "- **User:** Please fix the build",
        "- **Agent:** It builds # now.",
        "",
        "## Files used",
        "",
        "- Makefile",
    ]
    (folder / "a.jsonl").unlink()
    assert "no readable transcript" in write_recap(live.path)
    assert "fix the build" in live.read(RECAP)
