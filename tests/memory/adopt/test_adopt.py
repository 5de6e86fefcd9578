import os
import sys

import pytest

from node.cli.main import main
from node.memory.adopt.adopt import find_openclaw_workspace
from protocol.errors import LoremeshError
from protocol.scoring import exit_code
from tests.memory.workspaces import (
    DAY,
    ERRORS,
    LESSONS,
    STATE,
    TASKS,
    ago,
    day,
    memory,
    prediction,
    state,
    task,
)


def stock(space):
    for name in ("SOUL.md", "AGENTS.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md"):
        space.write(name, f"---\nsummary: stock\n---\n# {name}\n", age=120 * DAY)


def well_used(space):
    """Every fault that real OpenClaw workspaces are known to have, all at once."""
    notes = "# Notes\n\n## Active Projects\n- Editor: vim\n- Editor: nano\n- Ships\n- ships\n"
    space.write("MEMORY.md", notes.encode() + b"- caf\xe9\n", age=20 * DAY)
    space.write("SOUL.md", "# Mine\n", age=200 * DAY)
    space.write("AGENTS.md", "Run `bin/old`, then `bin/report -v`.\n", age=200 * DAY)
    space.write("bin/report", "#!/bin/sh\n")
    space.write("HEARTBEAT.md", "Run `scripts/mail.sh --new` and `bin/mail.sh --new`.\n")
    space.write(TASKS, "Working on the site.\n")
    space.write(ERRORS, "## [ERR-20260301-001] build\n**Status**: pending\n")
    space.write("memory/predictions.md", prediction(40, "70%"))
    space.write(STATE, "# Another tool's\n")
    for days_ago, text in ((1, "- no heading"), (2, ""), (3, "# 2026-01-01"), (90, "# Old")):
        space.write(f"memory/{day(days_ago)}.md", text)


def abandoned(space):
    """Kept by the spec's own tools, and left in mid-session four months ago."""
    stock(space)
    then = ago(120 * DAY)
    for name, text in {
        "PRINCIPLES.md": "# Mine\n",
        "MEMORY.md": memory(f"- Launch ({day(121)})", f"- Moved house ({day(130)})"),
        TASKS: task(updated_at=then) + task("T-20260301-a1b2c3", status="ready"),
        LESSONS: "# Lessons\n- [pattern] Test first\n",
        ERRORS: f"## [ERR-1] build\n**Logged**: {then}\n**Status**: pending\n",
        ".daemon-state-old.md": state("active", then, then),
        f"memory/{day(120)}.md": "# Last day\n",
    }.items():
        space.write(name, text, age=120 * DAY)


@pytest.mark.parametrize(("workspace", "least"), [(stock, 95), (well_used, 80), (abandoned, 80)])
def test_an_adopted_workspace_reaches_80_after_the_repairs(bare, workspace, least):
    workspace(bare)
    bare.adopt()
    main(["--home", str(bare.home.path), "check", "--fix"])
    assert bare.verdict().score >= least, bare.rules()


def test_a_new_workspace_is_spotless(bare):
    preview = bare.adopt(dry_run=True)
    assert not bare.path.exists()
    assert bare.adopt() == preview
    assert {"BOOTSTRAP.md", "MEMORY_SPEC.md", "bin/session-recap"} <= set(preview)
    assert (bare.verdict().score, bare.findings()) == (100, [])
    assert bare.adopt() == []


def test_adoption_only_adds_and_hides_no_fault(bare):
    well_used(bare)
    before = bare.files()
    preview = bare.adopt(dry_run=True)
    assert bare.files() == before
    assert bare.adopt() == preview
    assert before.items() <= bare.files().items()
    assert ".daemon-state-desk.md" in preview
    assert "BOOTSTRAP.md" not in preview
    main(["--home", str(bare.home.path), "check", "--fix"])
    assert {"soul-stale", "tasks-prose", "memory-sections"} <= bare.rules()


def test_what_the_owner_deletes_later_stays_deleted(space):
    space.remove("SOUL.md", "bin/session-recap", STATE)
    assert space.adopt() == []
    assert space.rules() == {"soul-missing", "recap-missing", "state-missing"}


def test_a_file_in_another_case_is_not_hidden_by_a_new_one(bare):
    bare.write("memory.md", "# Mine\n")
    assert "MEMORY.md" not in bare.adopt()
    if not (bare.path / "MEMORY.md").exists():
        assert "rename memory.md" in bare.findings()[0].cause


def test_launchers_follow_a_moved_installation_unless_edited(space, monkeypatch):
    space.write("bin/session-recap", edited := space.read("bin/session-recap") + "echo mine\n")
    monkeypatch.setattr(sys, "executable", "/new place/python")
    space.adopt()
    assert "python='/new place/python'\n" in space.read("bin/auto-checkpoint")
    assert os.access(space.path / "bin/auto-checkpoint", os.X_OK)
    assert space.read("bin/session-recap") == edited


def test_a_file_is_no_workspace(bare):
    bare.path.touch()
    with pytest.raises(LoremeshError, match="not a folder"):
        bare.adopt()


def test_repairs_alone_do_not_make_a_workspace(bare):
    bare.path.mkdir()
    bare.repair()
    assert exit_code(bare.verdict()) == 2


def test_a_year_of_idleness_does_not_quarantine(bare):
    well_used(bare)
    bare.adopt()
    bare.now += 365 * DAY
    assert 50 <= bare.verdict().score < 80


def test_openclaw_workspace_is_found_only_where_there_is_one(space, monkeypatch):
    assert find_openclaw_workspace() is None
    monkeypatch.setenv("OPENCLAW_WORKSPACE_DIR", str(space.path))
    assert find_openclaw_workspace() == space.path
