import json

import pytest

from node.cli.findings import say_verdict
from node.cli.main import main
from tests.memory.workspaces import DAY, STATE, TASKS, TODAY, day, memory, state, task


@pytest.fixture
def cli(bare, capsys):
    def run(*words):
        code = main(["--home", str(bare.home.path), *map(str, words)])
        output = capsys.readouterr()
        return code, json.loads(output.out) if "--json" in words else output.out + output.err

    return run


def test_check_reports_and_writes_nothing(space, cli):
    assert cli("check") == (0, "desk scores 100: compliant.\n")
    space.write(TASKS, task(status="\x1b[2J"))
    before = space.files()
    code, text = cli("check")
    assert code == 1
    assert f"{TASKS}:3: T-20260701-001 has the status" in text
    assert "fix: Set one of those six." in text
    assert "\x1b" not in text
    _, report = cli("check", "--json")
    assert (report["subject"], report["checker"], report["spec_version"]) == (
        "desk",
        "desk",
        "1.0.0",
    )
    [finding] = report["findings"]
    assert (finding["rule"], finding["phase"], finding["severity"]) == (
        "task-status",
        "format",
        "violation",
    )
    assert space.files() == before


def test_any_folder_needs_no_home_and_reads_as_not_adopted(bare, tmp_path, capsys):
    bare.write("SOUL.md", "# Mine")
    assert main(["--home", str(tmp_path / "none"), "check", "--workspace", str(bare.path)]) == 2
    text = capsys.readouterr().out
    assert "not adopted yet" in text
    assert f"loremesh init --workspace '{bare.path}'" in text
    assert "broken" not in text
    assert not (tmp_path / "none").exists()


def test_fix_repairs_and_add_missing_starts_anew(space, cli):
    space.remove(TODAY, "PRINCIPLES.md", "SOUL.md", space.home.memory / "backups/SOUL.md")
    code, report = cli("check", "--fix", "--json")
    assert (code, report["repaired"]) == (1, ["create-daily"])
    code, report = cli("check", "--add-missing", "--json")
    assert (code, report["added"], report["restored"]) == (0, ["SOUL.md"], ["PRINCIPLES.md"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("MEMORY.md", "\ufeff# Notes\r\n\r\n## Active Projects\r\n- The site"),
        ("MEMORY.md", "# Notes\n- Mine\n## Stable\n- Tea\n## People\n- Ana\n"),
        ("MEMORY.md", "# Notes\n```sh\nls\n"),
        ("MEMORY.md", ""),
        (TODAY, "\ufeff- Began\n## Later\n"),
        (TODAY, "---\ntags: [a]\n---\n# Notes\n"),
        (TODAY, ""),
        (STATE, state().partition("## Active")[0].removeprefix("## Session Status\n")),
    ],
)
def test_unsafe_fixes_add_headings_and_move_nothing(space, cli, name, text):
    space.write(name, text, age=DAY)
    code, diff = cli("check", "--unsafe-fixes", "--diff", "--fix")
    assert (code, f"+++ b/{name}" in diff, space.read(name)) == (1, True, text)
    assert cli("check", "--unsafe-fixes")[0] == 0
    fixed = space.read(name)
    remaining = iter(fixed.lstrip("\ufeff").splitlines())
    assert all(line in remaining for line in text.lstrip("\ufeff").splitlines())
    assert fixed.startswith("\ufeff") == text.startswith("\ufeff")
    assert fixed.count("\r\n") in (0, fixed.count("\n"))
    assert (space.path / name).stat().st_mtime == space.now - DAY
    assert cli("check", "--unsafe-fixes", "--json")[1]["edited"] == []


def test_a_daily_title_with_another_date_is_left_to_the_owner(space, cli):
    space.write(TODAY, f"# {day(1)}\n")
    assert cli("check", "--unsafe-fixes", "--json")[1]["edited"] == []


def test_reviewed_makes_a_file_fresh_and_changes_no_byte(space, cli):
    space.write("MEMORY.md", memory(), age=100 * DAY)
    assert cli("check")[0] == 1
    assert cli("reviewed", "memory.md")[0] == 0
    assert (cli("check")[0], space.read("MEMORY.md")) == (0, memory())


def test_explain(cli):
    assert "48 hours" in cli("explain", "TASK_STALE")[1]
    assert cli("explain", "task-stale", "--json")[1]["repair"] == "mark-stale-tasks"
    assert "soul-missing" in cli("explain")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("explain task-stal", "Did you mean 'task-stale'?"),
        ("check --workspace /no/such/folder", "not a folder"),
        ("check pi --unsafe-fixes", "only on this machine"),
        ("check pi --all", "not both"),
        ("check --diff", "previews --unsafe-fixes"),
        ("reviewed memory/active-tasks.md", "needs no review"),
    ],
)
def test_bad_usage(space, cli, words, message):
    code, text = cli(*words.split())
    assert (code, message in text) == (3, True)


def test_a_peers_verdict_is_told_by_its_rules(space, capsys):
    space.remove("SOUL.md")
    say_verdict("pi", space.verdict())
    text = capsys.readouterr().out
    assert text.startswith("pi scores 96: memory has been lost")
    assert "SOUL.md must exist" in text
