from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.formats.claims import duplicates
from protocol.formats.contradictions import contradictions
from protocol.formats.dates import certain, find_dates, read_time
from protocol.formats.lessons import read_lessons
from protocol.formats.memory import read_memory
from protocol.formats.spec import declared_version
from protocol.formats.tasks import read_tasks
from protocol.formats.text import join_lines, split_lines

NOW = datetime(2026, 3, 5, tzinfo=UTC)


def lines(text):
    return split_lines(text.encode())


def entries(text):
    return read_memory(lines(text), NOW.date()).entries


@given(st.binary())
def test_lines_keep_every_byte(data):
    assert join_lines(split_lines(data)) == data


@pytest.mark.parametrize(
    "text",
    [
        "2026-02-17",
        "2026/2/17",
        "Feb 17, 2026",
        "17 Feb",
        "FEBRUARY 17th",
        "17th of February 2026",
        "17.02.2026",
        "2/17/2026",
        "17-Feb-2026",
        "于2026年2月17日",
        "17 февраля 2026",
        "2026-02-17T10:00Z",
    ],
)
def test_dates(text):
    assert certain(find_dates(f"Met ({text}).", NOW.date())) == [date(2026, 2, 17)]


def test_a_date_without_a_year_is_the_nearest():
    assert certain(find_dates("30 Dec", date(2026, 1, 2))) == [date(2025, 12, 30)]


@pytest.mark.parametrize(
    "text", ["T-20260217-001", "5 may fail", "v1.2.3", "2026-02-30", "Feb 2026"]
)
def test_not_dates(text):
    assert find_dates(text, NOW.date()) == []


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("2026-03-03T15:45:00.123Z", "03-03 15:45"),
        ("2026-03-03 10:45 America/Montreal", "03-03 15:45"),
        ("2026-07-03 10:45 America/Montreal", "07-03 14:45"),
        ("2026-03-03 24:07 America/Montreal", "03-03 05:07"),
        ("2026-03-03T24:07:00-05:00", "03-03 05:07"),
        ('"2026-03-03 10:45 EST"', "03-03 15:45"),
        ("Tue, Mar 3, 2026 at 12:45 am (PT)", "03-03 08:45"),
        ("3 March 2026 9:15 PM GMT+5:30", "03-03 15:45"),
    ],
)
def test_times(text, utc):
    assert f"{datetime.fromtimestamp(read_time(text, NOW), UTC):%m-%d %H:%M}" == utc


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2026 10:00", "ambiguous"),
        ("2026-03-03 25:00", "not a valid"),
        ("2026-03-03 10:45 Mars/Olympus", "not a valid"),
        ("2026-03-03 10:45 ../../etc/passwd", "not a valid"),
        ("2026-03-03 10:45 America", "not a valid"),
        ("before 2026-03-03", "not a valid"),
        ("", "no time"),
    ],
)
def test_bad_times(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_time(text, NOW)


@pytest.mark.parametrize(
    "text",
    [
        '- task_id: T-1\n  title: "a: \\"b\\""\n  status: done # at last\n  artifacts:\n    - x\n',
        "- task_id: 'T-1'\n  title: 'a: \"b\"'\n  Status: Done\n  artifacts:\n  - x\n",
        '- title: a: "b"\n  task_id: T-1\n  status: done\n  artifacts: [x]\n',
        'task_id: T-1\ntitle: >\n  a:\n  "b"\nstatus: done\nartifacts:\n- x\n',
        '* **task_id**: T-1\n  - **title**: a: "b"\n  - status: done\n  - artifacts:\n    - x\n',
        '- task_id: T-1\n\ttitle: a: "b"\n\n\tstatus: done\n\tartifacts: x\n',
        'tasks:\n  - task_id: T-1\n    title: a: "b"\n    status: done\n    artifacts: x\n',
    ],
)
def test_task_layouts(text):
    first, second = read_tasks(lines(text * 2)).tasks
    for task in (first, second):
        read = (task.id, task.get("title"), task.status, task.items("artifacts"))
        assert read == ("T-1", 'a: "b"', "done", ["x"])
    assert first.end == text.count("\n")


def test_lessons_may_wrap_and_a_legend_is_not_one():
    text = "Tags:\n- error: a slip\n\n1. [Error] Quote\n   paths (2026-01-01)\n\n## More\nProse.\n"
    [lesson] = read_lessons(lines(text))
    assert (lesson.start, lesson.tag, lesson.text) == (3, "error", "Quote paths (2026-01-01)")


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("\ufeffVersion: 1.2.3\r\n", (1, 2, 3)),
        ("```\nVersion: 9.0.0\n```\n- **version**: v2.1", (2, 1, 0)),
        ("---\nversion: '1.4.0'\n---\n# Spec", (1, 4, 0)),
        ("Version: 1.x", None),
        ("Version: " + "9" * 30, None),
    ],
)
def test_declared_version(text, version):
    assert declared_version(lines(text)) == version


@pytest.mark.parametrize(
    ("first", "second", "clash"),
    [
        ("Timezone: UTC", "**Timezone**: Europe/Oslo", True),
        ("The database port is 5432", "The database port is 5433", True),
        ("Favourite editor is vim", "Favourite editor is emacs", True),
        ("Ana lives in Oslo", "Ana lives in New York", True),
        ("User likes tea", "User doesn't like tea", True),
        ("Always deploy on Fridays", "Never deploy on Fridays", True),
        ("The cache is enabled", "The cache is not enabled", True),
        ("User prefers dark mode", "User prefers light mode", True),
        ("Он любит чай", "Он не любит чай", True),
        ("User likes tea", "User likes coffee", False),
        ("Ana is a doctor", "Ana is tall", False),
        ("The database is slow", "The database is PostgreSQL", False),
        ("Ana: likes green tea", "Ana: works from home", False),
        ("[Docs: API](a.md)", "[Docs: CLI](b.md)", False),
        ("Allergy: peanuts", "Allergy: penicillin", False),
        ("Freezer: -18", "Freezer: 18", True),
        ("TODO: taxes", "TODO: dentist", False),
        ("Editor: vim", "Editor: vim 9", False),
        ("The cache is disabled", "The cache is not enabled", False),
        ("2026-03-01: deployed", "2026-03-02: rested", False),
        ("Status: done\n### Shop", "Status: open", False),
    ],
)
def test_contradictions(first, second, clash):
    assert bool(list(contradictions(entries(f"## Stable\n- {first}\n- {second}\n")))) == clash


@pytest.mark.parametrize(
    ("first", "second", "winner"),
    [
        ("(2026-03-02)", "(2026-03-01)", "vim"),
        ("(2026-03-01)", "(2026-03-02)", "nano"),
        ("(2026-03-01) [Core Preference]", "(2026-03-02)", "vim"),
        ("(2026-03-01)", "", "vim"),
    ],
)
def test_which_entry_wins(first, second, winner):
    [found] = contradictions(entries(f"- Editor: vim {first}\n- Editor: nano {second}\n"))
    assert winner in found.winner.text


@pytest.mark.parametrize(
    ("text", "certain"),
    [
        ("- User likes tea\n- User doesn't like tea", True),
        ("- The cache is enabled.\n- The cache is **not** enabled", True),
        ("- User likes tea (2026-01-01)\n- User doesn't like tea (2026-03-01)", False),
        ("## Recent\n- The build is not green\n## Stable\n- The build is green", False),
        ("- Email: a@example.org\n- Email: b@example.org", False),
        ("- Room is light\n- Room is dark", False),
    ],
)
def test_only_a_plain_denial_is_certain(text, certain):
    assert [found.certain for found in contradictions(entries(text))] == [certain]


@pytest.mark.parametrize(
    ("text", "certain"),
    [
        ("## Recent\n- 2026-03-01: Uses **Vim**\n## Stable\n- uses `vim`. (1 Jan)", [True]),
        ("- Likes tea (2026-03-01) [core preference]\n- _likes_ TEA!", [True]),
        ("## Recent\n- Paid rent (2026-02-01)\n- Paid rent (2026-03-01)", [False]),
        ("### 2026-02-01\n- Paid rent\n### 2026-03-01\n- Paid rent", [False]),
        ("### Ana\n- Is allergic to nuts\n### Bo\n- Is allergic to nuts", [False]),
        ("### C++\n- Learning\n### C#\n- Learning", [False]),
        ("- No, dogs allowed\n- No dogs allowed", [False]),
        ("# Ana\n- Status: away\n# Bo\n- Status: away", []),
        ("### Site\n- Status: done\n### Shop\n- Status: done", []),
        ("<details>\n\n- A\n\n<details>", []),
        ("- Uses C\n- Uses C++\n- Python 3.1\n- Python 31", []),
    ],
)
def test_duplicates(text, certain):
    assert [found.certain for found in duplicates(entries(text))] == certain
