"""Workspaces as people and other tools really keep them, and files that are not files at all."""

import os
import re
import time

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from node.memory.check.observe import local_findings, observe, survey_workspace
from protocol.evidence import Evidence
from protocol.workspace_limits import CHECKED_FILE_BYTES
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
    Space,
    ago,
    day,
    memory,
    prediction,
    state,
    task,
)
from tests.support.needs import ordinary_user, reachable_folder

FLAWED = {
    "MEMORY.md": memory(f"- 发布推迟了 ({day(1)})\n- Без даты", stable="- Любит чай\n- любит ЧАЙ"),
    TASKS: "# Tasks\n" + task(title="Починить: 构建") + task(status="wip"),
    LESSONS: f"# Lessons\n[pattern] 先测试 ({day(1)})\n[idea] Потом ({day(1)})\n",
    PREDICTIONS: prediction(9) + prediction(1, "Sure"),
    ERRORS: f"## [ERR-20260101-001] build\n**Logged**: {ago(20 * DAY)}\n**Status**: pending\n",
    STATE: state("active", flush=ago(5 * HOUR)),
    TODAY: f"# {day(0)} — Daily Log\n- Привет\n",
}
RESAVED = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "frontmatter": lambda text: "---\ntitle: x\nstatus: draft\ntags:\n- a\n# no\n---\n" + text,
    "emoji": lambda text: re.sub(r"(?m)^(#+) ", r"\1 🔥 ", text),
    "upper-case headings": lambda text: re.sub(r"(?m)^#.*", lambda m: m[0].upper(), text),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "comments": lambda text: (
        "<!--\n## Recent\n-->\n" + text.replace(")\n", ") <!-- 2001-01-01 -->\n")
    ),
}


@pytest.mark.parametrize("how", RESAVED)
def test_a_resaved_file_gives_the_same_evidence(space, how):
    def facts():
        evidence = observe(space.path, NOW)
        return msgspec.structs.replace(evidence, files=None), space.rules()

    for name, text in FLAWED.items():
        space.write(name, text)
    clean = facts()
    assert len(clean[1]) == 9
    for name, text in FLAWED.items():
        space.write(name, RESAVED[how](text))
    assert facts() == clean


@pytest.mark.parametrize(
    ("name", "text", "rules"),
    [
        ("MEMORY.md", memory(stable="```\n## Recent\n- a\n- a\n```"), ""),
        ("MEMORY.md", "~~~\n" + memory() + "~~~\n", "memory-sections"),
        ("MEMORY.md", memory().replace("Active Context", "Active Projects"), "memory-sections"),
        ("MEMORY.md", memory().replace("## Recent", "## Recently Completed"), "memory-sections"),
        (
            "MEMORY.md",
            "## 🔥 active context\n## 2. Recent:\n## **Stable**\n## Archive reference",
            "",
        ),
        ("MEMORY.md", memory(f"### {day(1)}\n- Dated by its heading\n  - and its parent"), ""),
        ("MEMORY.md", memory("_Nothing yet._", "- None", "- (none)"), ""),
        ("MEMORY.md", memory() + "## Promoted\n<!-- importance: 9 -->\n- Old (2020-01-01)\n", ""),
        (TODAY, "## Monday, July 20, 2026: notes\n", ""),
        (TODAY, "Some words first.\n\n# 20 Jul\n", ""),
        (TODAY, "# 2026年7月20日\n", ""),
        (TODAY, "- no heading\n", "daily-header"),
        (TODAY, f"# Notes\n## {day(0)}\n", "daily-header"),
        (TODAY, f"```\n# {day(0)}\n```\n", "daily-header"),
        ("memory/2026-03-01-1432.md", "old, with a suffix", ""),
        ("memory/projects/2026-03-01.md", "in a subfolder", ""),
        ("memory/2026-03-01.json", "{}", ""),
        ("memory/2026-13-45.md", "not a day", ""),
        (TASKS, "```yaml\n" + task("T-YYYYMMDD-NNN", status="a|b") + "```\n" + task(), ""),
        (TASKS, "```yaml\n" + task(status="wip") + "```\n", "task-status"),
        (TASKS, task(title="Fix: the #1 bug: now", artifacts="", extra="\n    status: x"), ""),
        (
            TASKS,
            task(status="ready") + task("T-20260701-002", status="archived"),
            "task-status-foreign",
        ),
        (TASKS, "# Active\n\n## Website\n- **Status:** in progress\n", "tasks-prose"),
        (TASKS, task(artifacts="[https://a.example/b.md, PR 12, SOUL.md:3, AGENTS.md (new)]"), ""),
        (LESSONS, f"# Lessons\n\nWhat we learnt.\n\n- **[error]** Quote paths ({day(1)})\n", ""),
        (LESSONS, f"[error] A ({day(1)})\nB, with no tag ({day(1)})\n", "lesson-tag"),
        (ERRORS, "## [ERR-20260301-001] a\n**Status**: pending\n", "error-overdue"),
        (ERRORS, f"## [ERR-20260301-001] a\n**Logged**: {ago(0)}\n**Status**: pending\n", ""),
        (ERRORS, "## [ERR-20260301-001] a\n**Status**: resolved\n", ""),
        (PREDICTIONS, prediction(9, outcome=" [to be filled]"), "prediction-overdue"),
        (PREDICTIONS, prediction(9, outcome=" [expired]") + prediction(9, outcome="\nIt was."), ""),
        (PREDICTIONS, prediction() * 4 + "## Calibration Summary\n", ""),
        (STATE, state("inactive", flush=ago(DAY)), ""),
        (STATE, state("ended", flush=ago(DAY)) + "status: active means that it crashed\n", ""),
        (STAMP, ago(0), ""),
        ("AGENTS.md", "`/usr/bin/env x`, `~/bin/a`, `skills/b/bin/c`, `bin/*`, `bin/<name>`", ""),
        ("AGENTS.md", "Run `./bin/gone --now`.", "agents-script"),
    ],
    ids=lambda value: ascii(value[-24:]),
)
def test_real_forms(space, name, text, rules):
    space.write(name, text)
    assert space.rules() == set(rules.split())


def test_an_unclosed_fence_is_named_as_the_cause(space):
    space.write("MEMORY.md", memory(recent="```sh"))
    [finding] = space.findings()
    assert finding.place == "MEMORY.md:6"
    assert "never closed" in finding.cause


def test_a_windows_byte_is_located_and_the_check_goes_on(space):
    space.write(TASKS, task(title="café", status="wip").encode("cp1252"))
    found = {finding.rule: finding for finding in space.findings()}
    assert found.keys() == {"file-encoding", "task-status"}
    assert found["file-encoding"].place == f"{TASKS}:2"
    assert "0xE9" in found["file-encoding"].cause


def test_the_state_may_have_its_other_name(space):
    space.write(STATE, "# Another tool's file\n")
    space.write(".daemon-state-pi.md", state("asleep"))
    assert [(f.rule, f.file) for f in space.findings()] == [("state-status", ".daemon-state-pi.md")]


def huge(path):
    path.touch()
    os.truncate(path, CHECKED_FILE_BYTES + 1)


BAD_FILES = {
    "binary": lambda path: path.write_bytes(b"\x7fELF\0\1"),
    "UTF-16": lambda path: path.write_text("# Memory", "utf-16"),
    "too large": huge,
    "FIFO": os.mkfifo,
    "folder": os.mkdir,
    "symlink loop": lambda path: path.symlink_to(path.name),
    "leads nowhere": lambda path: path.symlink_to("nothing"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files_are_named_and_left_alone(space, cause):
    named_and_left_alone(space, cause, BAD_FILES[cause])


def test_forbidden_files_are_named_and_left_alone(monkeypatch):
    with reachable_folder() as folder:
        space = Space(folder, monkeypatch)
        space.adopt(seed=1)
        space.findings()  # imports all that a check needs
        with ordinary_user(folder):
            named_and_left_alone(space, "permission denied", lambda path: path.touch(0))


def named_and_left_alone(space, cause, spoil):
    names = ["MEMORY.md", "MEMORY_SPEC.md", TASKS, STATE, TODAY, STAMP]
    space.remove(*names)
    names += [PREDICTIONS, f"memory/{day(3)}.md"]
    for name in names:
        spoil(space.path / name)
    assert space.repair() == []
    findings = space.findings()
    assert sorted(finding.file for finding in findings) == sorted(names)
    assert all(f.rule == "file-unreadable" and cause in f.cause for f in findings)


@pytest.mark.parametrize(
    "unit", ["[", " ", "<!--", "`", "a: ", "1 ", "- task_id: x\n", "#\n", "a."]
)
def test_repetitive_text_does_not_hang(space, unit):
    """Each takes a moment; any backtracking would run into the suite's timeout."""
    for name, text in FLAWED.items():
        space.write(name, text + "- x: " + unit * (40_000 // len(unit)) + "!")
    assert "task-status" in space.rules()


PIECES = [line + "\n" for text in FLAWED.values() for line in text.splitlines()]
PIECES += [
    "```",
    "<!--",
    "---\n",
    "  ",
    "- ",
    "9999-12-31",
    "0001-01-01",
    "  updated_at: ",
    "\ufeff",
]


def test_any_text_gives_findings_and_survives_repair(space):
    @settings(max_examples=60)
    @given(st.lists(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=3), max_size=30))
    def check(pieces):
        for name in FLAWED:
            space.write(name, b"".join(pieces))
        assert msgspec.json.encode(space.findings())
        space.repair()
        assert space.repair() == []

    check()


def test_evidence_carries_no_planted_text(space):
    def scalars(value):
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                yield from scalars(item)
        else:
            yield value

    @settings(max_examples=25)
    @given(st.text("QZXJЖ秘", min_size=6, max_size=12))
    def check(marker):
        planted = {name: f"{text}\n- {marker}\n" for name, text in FLAWED.items()} | {
            TASKS: task(marker, title=marker, status=marker, artifacts=f"[{marker}.md]") * 2,
            LESSONS: f"[{marker}] {marker}\n",
            STATE: state(marker, marker, marker, marker),
            "AGENTS.md": f"`bin/{marker}`",
            "SOUL.md": marker,
            "MEMORY_SPEC.md": f"Version: {marker}",
            STAMP: marker,
            f"memory/{marker}.md": marker,
            f"memory/{day(1)}.md": f"# {marker}",
        }
        for name, text in planted.items():
            space.write(name, text)
        survey = survey_workspace(space.path, NOW)
        assert any(marker in finding.cause for finding in local_findings(survey))
        sent = msgspec.json.encode([survey.evidence(), space.verdict()])
        assert marker.casefold() not in sent.decode().casefold()
        assert {type(v) for v in scalars(msgspec.json.decode(sent)[0])} <= {int, bool}
        assert msgspec.json.decode(msgspec.json.encode(survey.evidence()), type=Evidence)

    check()


def test_a_time_without_a_zone_is_the_nodes(space, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        space.write(TASKS, task(updated_at=ago(HOUR)[:16].replace("T", " ")))
        age = observe(space.path, NOW).tasks.running_age
    time.tzset()
    assert age == HOUR


@pytest.mark.parametrize("label", ["**{}**", "{}:", "**{}:**", "🖥 **{}** (rented)", "{}："])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_lists_under_different_labels_are_about_different_things(space, label, gap):
    first, second = (label.format(name) for name in ("Server A", "Server B"))
    text = f"{first}\n- Port: 22\n- OS: Debian\n{gap}{second}\n- Port: 2222\n- OS: Debian\n"
    space.write("MEMORY.md", memory(stable=text))
    assert space.rules() == set()
    space.write("MEMORY.md", memory(stable=text + "- Port: 23\n"))
    assert space.rules() == {"memory-contradiction-possible"}


def test_a_label_dates_its_list_and_a_bold_line_alone_is_an_entry(space):
    space.write("MEMORY.md", memory("**19 July**\n- Likes tea", stable="**Likes tea**"))
    assert space.rules() == {"memory-duplicate-possible"}


def test_tasks_kept_as_bare_headings_are_prose(space):
    space.write(TASKS, "# All my active work\n## In Progress\n## Waiting on user\n")
    assert space.rules() == set()
    space.write(TASKS, "# Tasks\n## Fix the blog deploy\n")
    assert space.rules() == {"tasks-prose"}


def test_a_daily_heading_may_give_its_date_without_dashes(space):
    space.write(TODAY, "## 📅 20260720\n")
    assert space.rules() == set()
