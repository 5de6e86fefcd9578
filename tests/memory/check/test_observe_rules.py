"""Every rule, with a workspace just inside it and one just outside."""

import json
import subprocess

import pytest

from node.memory.check.observe import survey_workspace, violations_if
from node.memory.check.sizes import remember_sizes
from node.memory.workspace.presence import this_machine
from node.memory.write.losses import Losses
from protocol.rules import RULES
from protocol.scoring import exit_code
from tests.memory.workspaces import (
    DAY,
    ERRORS,
    HOUR,
    LESSONS,
    NOW,
    PREDICTIONS,
    STAMP,
    STATE,
    TASKS,
    TODAY,
    ago,
    day,
    memory,
    prediction,
    state,
    task,
)


def either(name, good, bad, **others):
    def arrange(space, broken):
        for other, content in others.get("beside", {}).items():
            space.write(other, content)
        space.write(name, bad if broken else good)

    return arrange


def removed(name):
    return lambda space, broken: broken and space.remove(name)


def aged(name, limit, content=None):
    return lambda space, broken: space.write(name, content or space.read(name), limit + broken)


def mode(name):
    return lambda space, broken: (space.path / name).chmod(0o644 if broken else 0o755)


def in_task(**changes):
    return either(TASKS, task(), task(**changes))


def script_in(file):
    def arrange(space, broken):
        space.write(file, "Run `bin/report --daily` at noon.\n")
        if not broken:
            space.write("bin/report", "#!/bin/sh\n")
            (space.path / "bin/report").chmod(0o755)

    return arrange


def agent_process(space, broken):
    with subprocess.Popen(["true"]) as ended:
        pass
    session = {"pid": ended.pid if broken else 1, "machine": this_machine(), "flush": ago(120)}
    space.write(".tmp/agent-session.json", json.dumps(session))
    space.write(STATE, state("active", flush=ago(120)))


def shrink(space, broken):
    space.write("SOUL.md", "x" * 2000)
    remember_sizes(survey_workspace(space.path, space.now))
    space.write("SOUL.md", "x" * (1000 - broken))


def long_files(space, broken):
    for name in ("IDENTITY.md", "TOOLS.md", "BOOTSTRAP.md", "HEARTBEAT.md"):
        space.write(name, "")
    Losses(space.home, space.path).accept()
    for name in ("SOUL.md", "AGENTS.md"):
        space.write(name, "x" * 18_000)
    space.write("USER.md", "x" * (18_000 - len(space.read("MEMORY.md")) + broken))


def old_daily(space, broken):
    space.write(f"memory/{day(30 + broken)}.md", f"# {day(30 + broken)}\n")


def error(logged):
    return f"## [ERR-1] build\n**Logged**: {logged}\n**Status**: pending\n"


def stamp(seconds_ago):
    return str(int((NOW - seconds_ago) * 1000))


def fact(days_ago):
    return f"- The launch moved ({day(days_ago)})"


LESSON = f"[pattern] Test first ({day(1)})\n"
CASES = {
    "workspace-missing": lambda space, broken: broken and space.remove("."),
    "file-lost": lambda space, broken: broken and space.write("MEMORY.md", ""),
    "soul-missing": removed("SOUL.md"),
    "principles-missing": removed("PRINCIPLES.md"),
    "agents-missing": removed("AGENTS.md"),
    "state-missing": removed(STATE),
    "tasks-missing": removed(TASKS),
    "lessons-missing": removed(LESSONS),
    "memory-missing": removed("MEMORY.md"),
    "today-missing": removed(TODAY),
    "archive-missing": removed("memory/archive"),
    "checkpoint-missing": removed("bin/auto-checkpoint"),
    "maintenance-missing": removed("bin/memory-maintenance"),
    "recap-missing": removed("bin/session-recap"),
    "file-unreadable": either("MEMORY.md", memory(), b"\x89PNG\0"),
    "spec-version": either("MEMORY_SPEC.md", "**Version:** v1.2\n", "Version: soon\n"),
    "spec-unknown": either("MEMORY_SPEC.md", "Version: 1.9.0\n", "Version: 2.0.0\n"),
    "memory-sections": either("MEMORY.md", memory(), memory().replace("## Recent", "Recent")),
    "memory-order": either(
        "MEMORY.md", memory(), "## Recent\n## Active Context\n## Stable\n## Archive Reference\n"
    ),
    "memory-undated": either("MEMORY.md", memory(stable="- Tea"), memory(recent="- Tea")),
    "memory-duplicate": either(
        "MEMORY.md",
        memory(fact(1), stable="- The launch slipped"),
        memory(fact(1), stable="* the **LAUNCH** moved."),
    ),
    "tasks-prose": either(TASKS, "# Tasks\n\nNo active tasks.\n", "# Tasks\n\nFix the build.\n"),
    "tasks-stray": either(TASKS, "These are ours.\n" + task(), task() + "- [ ] Fix the build\n"),
    "task-id": either(TASKS, task(), task("7")),
    "task-id-hex": either(TASKS, task(), task("T-20260701-a1b2c3")),
    "task-id-duplicate": either(TASKS, task() + task("T-20260701-002"), task() + task()),
    "task-title": in_task(title='""'),
    "task-title-length": either(TASKS, task(title=f'"{"é" * 100}"'), task(title="é" * 101)),
    "task-status": in_task(status="wip"),
    "task-status-foreign": in_task(status="submitted"),
    "task-owner": either(TASKS, task(status="blocked", owner=None), task(owner=None)),
    "task-next-action": either(
        TASKS, task(status="queued", next_action=None), task(status="blocked", next_action=None)
    ),
    "task-criteria": in_task(success_criteria=""),
    "task-updated-at": in_task(updated_at="2026-02-30 10:00"),
    "daily-header": either(TODAY, f"# Log for {day(0)}\n", f"# {day(1)} — Daily Log\n"),
    "prediction-form": either(PREDICTIONS, prediction(), prediction().replace("Add one", "")),
    "prediction-confidence": either(
        PREDICTIONS, prediction(confidence="low (20%)"), prediction(confidence="Medium-High")
    ),
    "prediction-calibration": either(PREDICTIONS, prediction() * 3, prediction() * 4),
    "lesson-tag": either(LESSONS, LESSON, LESSON.replace("pattern", "idea")),
    "lesson-undated": either(LESSONS, LESSON, "[pattern] Test first\n"),
    "lesson-duplicate": either(
        LESSONS,
        LESSON + LESSON.replace("first", "last"),
        LESSON + "- [Pattern] test *first* (1 Jul)",
    ),
    "state-foreign": either(STATE, state(), "# Mood\nhappy: yes\n"),
    "state-sections": either(STATE, state(), state().partition("## Crash")[0]),
    "state-status": either(STATE, state("crashed"), state("asleep")),
    "state-started-at": either(STATE, state(), state(started="earlier")),
    "state-last-flush": either(STATE, state(), state(flush="never")),
    "error-undated": either(ERRORS, error(ago(0)), error("a while back")),
    "date-ambiguous": either("MEMORY.md", memory("- A (19/07/2026)"), memory("- A (03/04/2026)")),
    "file-encoding": either("SOUL.md", "café", "café".encode("cp1252")),
    "file-near-cut": either("AGENTS.md", "я" * 18_000, "я" * 18_001),
    "files-near-cut": long_files,
    "soul-stale": aged("SOUL.md", 90 * DAY),
    "principles-stale": aged("PRINCIPLES.md", 90 * DAY),
    "agents-stale": aged("AGENTS.md", 30 * DAY),
    "lessons-stale": aged(LESSONS, 30 * DAY),
    "memory-stale": aged("MEMORY.md", 7 * DAY),
    "memory-active-old": either(
        "MEMORY.md", memory(fact(7)), memory(fact(8)), beside={f"memory/{day(8)}.md": f"# {day(8)}"}
    ),
    "memory-recent-old": either("MEMORY.md", memory(recent=fact(30)), memory(recent=fact(31))),
    "tasks-stale": aged(TASKS, 48 * HOUR, task()),
    "task-quiet": either(TASKS, task(updated_at=ago(DAY)), task(updated_at=ago(DAY + 1))),
    "task-stale": either(TASKS, task(updated_at=ago(2 * DAY)), task(updated_at=ago(2 * DAY + 1))),
    "daily-unarchived": old_daily,
    "prediction-overdue": either(PREDICTIONS, prediction(7), prediction(8)),
    "error-overdue": either(ERRORS, error(ago(14 * DAY)), error(ago(14 * DAY + 1))),
    "state-stale": either(
        STATE, state("active", flush=ago(4 * HOUR)), state("active", flush=ago(4 * HOUR + 1))
    ),
    "state-abandoned": agent_process,
    "maintenance-overdue": either(
        STAMP, stamp(HOUR), stamp(HOUR + 1), beside={STATE: state("active")}
    ),
    "checkpoint-not-executable": mode("bin/auto-checkpoint"),
    "maintenance-not-executable": mode("bin/memory-maintenance"),
    "recap-not-executable": mode("bin/session-recap"),
    "maintenance-never-ran": removed(STAMP),
    "maintenance-time": either(STAMP, stamp(0), "yesterday"),
    "memory-date-unlogged": either(
        "MEMORY.md",
        memory(f"{fact(0)}, agreed {day(7)} and first raised {day(40)}"),
        memory(f"{fact(0)}, agreed {day(8)}"),
        beside={f"memory/archive/2026-06/{day(40)}.md": "Raised."},
    ),
    "memory-contradiction": either(
        "MEMORY.md",
        memory(stable="- Likes tea\n- Doesn't like coffee"),
        memory(stable="- Likes tea\n- Doesn't like tea"),
    ),
    "memory-duplicate-possible": either(
        "MEMORY.md",
        memory(recent=f"- Paid rent ({day(1)})\n- Paid tax ({day(2)})"),
        memory(recent=f"- Paid rent ({day(1)})\n- Paid rent ({day(2)})"),
    ),
    "memory-contradiction-possible": either(
        "MEMORY.md",
        memory(stable="- Editor: vim\n- Shell: zsh"),
        memory(stable="- Editor: vim\n- Editor: emacs"),
    ),
    "task-artifact": either(TASKS, task(artifacts="\n    - SOUL.md"), task(artifacts="[gone.md]")),
    "agents-script": script_in("AGENTS.md"),
    "heartbeat-script": script_in("HEARTBEAT.md"),
    "state-task-unknown": either(
        STATE, state(doing="T-20260701-001."), state(doing="T-20260701-002"), beside={TASKS: task()}
    ),
    "pointer-archived": either(
        "MEMORY.md",
        memory(stable=f"- See memory/archive/{day(40)}.md"),
        memory(stable=f"- See memory/{day(40)}.md"),
        beside={f"memory/archive/{day(40)}.md": "Raised."},
    ),
    "file-shrank": shrink,
}


def test_every_rule_has_a_case():
    assert CASES.keys() == RULES.keys()


@pytest.mark.parametrize("code", CASES)
def test_rule_passes_then_fails_alone(space, code):
    CASES[code](space, False)
    assert space.rules() == ({"task-quiet"} if code == "task-stale" else set())
    assert space.verdict().score == 100
    if code.endswith("-script"):
        space.remove("bin/report")

    CASES[code](space, True)
    [finding] = space.findings()
    assert (finding.rule, bool(finding.file), bool(finding.cause)) == (code, True, True)
    verdict = space.verdict()
    assert (verdict.score < 100) == (finding.severity == "violation")
    assert exit_code(verdict) == (
        2 if code == "workspace-missing" else finding.severity != "advice"
    )


def test_limits_that_need_activity_do_not_apply_when_idle(space):
    space.write(TASKS, task(status="blocked", updated_at=ago(9 * DAY)), age=9 * DAY)
    space.write(STATE, state("idle", flush=ago(9 * DAY)))
    space.write(STAMP, stamp(9 * DAY))
    assert space.rules() == set()


def test_a_finding_gives_the_line_and_says_which_entry_wins(space):
    entries = f"- Editor: vim ({day(9)}) [core preference]\n- Editor: emacs ({day(1)})"
    space.write("MEMORY.md", memory(stable=entries))
    [finding] = space.findings()
    assert finding.place == "MEMORY.md:9"
    assert "may contradict line 8; if so, 'Editor: vim" in finding.cause
    assert finding.cause.endswith("wins because it is marked [core preference]")


def test_shrinking_is_advised_on_for_a_day(space):
    shrink(space, True)
    remember_sizes(survey_workspace(space.path, space.now))
    space.now += DAY - 1
    assert "file-shrank" in space.rules()
    space.now += 1
    assert "file-shrank" not in space.rules()


def test_a_proposed_change_is_judged_without_being_made(space):
    before = space.files()
    proposed = {TASKS: task(status="wip").encode(), "SOUL.md": None, "memory/2020-01-01.md": b"x"}
    found = {finding.rule for finding in violations_if(space.path, proposed, NOW)}
    assert found == {"task-status", "soul-missing", "daily-unarchived", "daily-header"}
    assert space.files() == before


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({TASKS: task(updated_at=ago(3 * DAY))}, "task-stale"),
        ({STATE: state("active", flush=ago(3 * DAY)), STAMP: stamp(3 * DAY)}, "state-stale"),
        ({"AGENTS.md": "`bin/gone`", "HEARTBEAT.md": "`bin/gone`"}, "agents-script"),
        ({"AGENTS.md": "`bin/plain`", "bin/plain": ""}, "agents-script"),
        ({PREDICTIONS: f"### {day(3)} — Cache\nIt will be faster.\n"}, "prediction-form"),
        ({TODAY: "\ufeff \r\n"}, "daily-header"),
    ],
)
def test_one_cause_fails_one_rule(space, files, code):
    for name, text in files.items():
        space.write(name, text, age=3 * DAY)
    assert [finding.rule for finding in space.findings()] == [code]
    assert space.verdict().score == 98


def test_a_second_look_is_never_stale(space):
    space.write("report.md", "")
    space.write(TASKS, task(artifacts="[report.md]", updated_at=ago(DAY)))
    space.write("MEMORY.md", memory(recent=fact(30)))
    assert space.rules() == set()
    space.remove("report.md")
    assert space.rules() == {"task-artifact"}
    space.write(TASKS, space.read(TASKS).replace("report.md", "AGENTS.md"))  # same size and mtime
    assert space.rules() == set()
    space.now += 1
    assert space.rules() == {"task-quiet"}
    space.now += 12 * HOUR
    assert space.rules() == {"task-quiet", "memory-recent-old", "today-missing"}
