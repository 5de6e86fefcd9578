"""Adoption moves nothing unasked, and what archiving or a new task hides is reported."""

import json
import os

import pytest

from node.cli.main import main
from node.memory.upkeep.maintain import maintain
from node.memory.upkeep.schedule import Upkeep
from protocol.repairs import Repair
from tests.memory.workspaces import DAY, NOW, TASKS, day, memory, task

OLD, RECENT = f"memory/{day(60)}.md", f"memory/{day(5)}.md"


def run(space, *words):
    return main(["--home", str(space.home.path), *words])


@pytest.fixture
def used(bare):
    bare.write("MEMORY.md", memory(stable=f"- The lease is in `{OLD}`"))
    for name in (OLD, RECENT):
        bare.write(name, f"# {name[7:17]}\n- Signed\n")
    return bare


@pytest.mark.parametrize("in_format_1", [False, True])
def test_files_from_before_adoption_move_only_once_the_owner_agrees(used, in_format_1):
    used.adopt()
    if in_format_1:
        (used.home.memory / "unmoved.json").unlink()
        os.utime(used.home.adopted, (NOW, NOW))
    used.write(later := f"memory/{day(-1)}.md", f"# {day(-1)}\n")
    used.now += 40 * DAY
    maintain(used.home, used.path)
    Upkeep(used.home, used.config).repair(list(Repair), by="a peer")
    assert [name in used.files() for name in (OLD, RECENT, later)] == [True, True, False]
    assert "daily-unarchived" in used.rules()
    run(used, "check", "--fix")
    assert used.files().keys().isdisjoint({OLD, RECENT})
    [pointer] = [found for found in used.findings() if found.rule == "pointer-archived"]
    assert pointer.place == "MEMORY.md:8"
    assert pointer.cause.endswith(f"now memory/archive/{day(60)}.md")


def test_consent_covers_the_files_that_grow_old_later(used):
    used.adopt()
    run(used, "check", "--fix")
    used.now += 30 * DAY
    maintain(used.home, used.path)
    assert RECENT not in used.files()


def test_a_dry_run_says_what_would_be_due(used, capsys):
    run(used, "init", "--dry-run", "--json")
    assert json.loads(capsys.readouterr().out)["unarchived"] == [OLD]
    run(used, "init", "--dry-run")
    assert "over 30 days old: 1. They stay" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "text", "broken"),
    [
        ("USER.md", "\ufeff[lease](./memory/{}.md#terms)\r\n", True),
        ("AGENTS.md", "Read [[memory/{}|the lease]].", True),
        ("memory/projects/flat.md", "See ~/.openclaw/workspace/memory/{}.md.", True),
        ("memory/flat.md", "[lease]({}.md)", True),
        ("USER.md", "[[{}]]", False),
        ("USER.md", "memory/{}-1432.md", False),
    ],
)
def test_pointers_as_people_write_them(space, name, text, broken):
    space.write(f"memory/archive/{day(60)}.md", "Signed")
    space.write(name, text.format(day(60)))
    assert space.rules() == ({"pointer-archived"} if broken else set())


def test_an_archived_artifact_is_one_finding(space):
    space.write(f"memory/archive/{day(60)}.md", "Signed")
    space.write(TASKS, task(artifacts=f"[{OLD}]"))
    assert space.rules() == {"task-artifact"}


@pytest.mark.parametrize(
    "prose",
    [
        "# Active\n\n- Renew the lease\n- Call the bank\n",
        "Two tasks: the site, then the taxes.",
        "# Tasks\r\n\r\n## Fix the blog deploy\r\n",
        "## Website\n**Status:** in progress\n",
        "| Task | State |\n|---|---|\n| Lease | open |\n",
    ],
)
def test_a_new_task_does_not_hide_those_in_prose(space, capsys, prose):
    space.write(TASKS, prose)
    lines = {found.line for found in space.findings()}
    assert run(space, "tool", "task_control", "create", "--goal", "Ship") == 0
    assert space.rules() == {"tasks-stray"}
    assert lines <= {found.line for found in space.findings()}
    run(space, "tool", "context", "--start")
    assert "prose" in capsys.readouterr().out


def test_what_explains_or_groups_the_entries_is_no_task(space):
    intro = "# Tasks\n\nThis file lists the work in hand.\n\n## Work in progress\n\n"
    space.write(TASKS, intro + task())
    assert space.rules() == set()
