from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from node.memory.tools.toolbox import Toolbox
from node.memory.workspace.refusal import RefusedError

TODAY = f"T-{date.today():%Y%m%d}"
KEPT = """\
# Tasks

```yaml
- task_id: T-YYYYMMDD-NNN
  title: "<short title>"
```

- task_id: T-20260101-001
  title: Fix: the thing
  status: queued
  mesh_hint:   keep   me
  goal: the owner's own
  artifacts:
  updated_at: 2026-01-01 10:00 America/Montreal
- task_id: T-20260101-002
  title: "Other"
  status: done
  updated_at: 2026-01-01T10:00:00Z"""


@pytest.fixture
def file(workspace):
    return workspace / "memory/active-tasks.md"


def test_any_title_stays_a_title(tool):
    titles = ['say "hi": now', "a\n  status: done\n- task_id: X", "a <!-- b --> c # d", "null"]
    titles += ["back\\slash 'q'", "```", "[a, b]", "修复\u2028это", "done"]
    for number, title in enumerate(titles, 1):
        tool("task_control", action="create", goal=title)
        task = tool("task_control", action="get", task_id=f"{TODAY}-{number:03}")["task"]
        assert (task["title"], task["status"]) == (title, "queued")
    assert tool("task_control", action="list")["total"] == len(titles)


def test_a_long_goal_is_kept_whole_beside_a_short_title(tool):
    task = tool("task_control", action="create", goal="x" * 300)["task"]
    assert (len(task["title"]), task["goal"]) == (100, "x" * 300)
    assert (
        "goal"
        not in tool("task_control", action="update", task_id=task["task_id"], goal="y")["task"]
    )


@pytest.mark.parametrize(("bom", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_an_update_keeps_every_other_byte(tool, file, bom, ending):
    file.write_bytes((bom + KEPT.replace("\n", ending)).encode())
    change = {"task_id": "t-20260101-001", "status": "Blocked", "goal": "New"}
    stamp = tool("task_control", action="update", **change)["task"]["updated_at"]
    expected = KEPT.replace("Fix: the thing", '"New"').replace("queued", "blocked")
    expected = expected.replace(
        "2026-01-01 10:00 America/Montreal", f'{stamp}\n  next_action: "New"'
    )
    assert file.read_bytes() == (bom + expected.replace("\n", ending)).encode()


@pytest.mark.parametrize(("opening", "closing"), [("```", "```"), ("<!--", "-->")])
def test_a_task_can_be_added_after_prose_or_something_left_open(tool, file, opening, closing):
    file.write_text(f"- [ ] water the plants\n{opening}\nnotes")
    tool("task_control", action="create", goal="New")
    listed = tool("task_control", action="list")
    assert [task["title"] for task in listed["tasks"]] == ["New"]
    assert file.read_text().startswith(f"- [ ] water the plants\n{opening}\nnotes\n{closing}\n")


def test_open_tasks_are_listed_first(tool):
    for status in ("done", "queued", "running"):
        tool("task_control", action="create", goal=status, status=status)
    listed = tool("task_control", action="list", limit=2)
    assert ([task["title"] for task in listed["tasks"]], listed["total"]) == (
        ["running", "queued"],
        3,
    )


def test_mistakes_are_named(tool):
    with pytest.raises(RefusedError, match="no task 'T-1'"):
        tool("task_control", action="cancel", task_id="T-1")
    with pytest.raises(RefusedError, match="one of: queued"):
        tool("task_control", action="create", goal="x", status="finished")
    with pytest.raises(RefusedError, match="goal is empty"):
        tool("task_control", action="create")


def test_two_writers_get_distinct_ids(home, tool):
    def create(number):
        arguments = {"action": "create", "goal": f"task {number}"}
        return Toolbox(home, "test").call("task_control", arguments).data["task"]["task_id"]

    with ThreadPoolExecutor(2) as pool:
        ids = list(pool.map(create, range(20)))
    assert sorted(ids) == [f"{TODAY}-{number:03}" for number in range(1, 21)]
    assert tool("task_control", action="list")["total"] == 20
