"""Lost memory never gets the all-clear, and comes back from its backup."""

import json

import pytest

from node.cli.main import main
from node.config import Config, save_config
from node.memory.adopt.adopt import adopt
from node.memory.upkeep.inspection import inspect
from node.memory.upkeep.maintain import maintain
from node.memory.write import backups
from node.memory.write.writer import Writer
from node.setup import refill_workspace
from protocol.scoring import judge
from tests.memory.workspaces import LESSONS, TASKS, TODAY, day, memory, task

KEPT = {
    "MEMORY.md": memory(stable="- Allergy: peanuts\n- Lives in Oslo"),
    "USER.md": "# User\n- Call me Ana\n",
    LESSONS: f"# Lessons\n[pattern] Test first ({day(1)})\n",
    TASKS: task(),
    TODAY: f"# {day(0)}\n- Signed the lease\n",
}


@pytest.fixture
def kept(space):
    for name, text in {**KEPT, "memory/flat.md": "The rent is due monthly."}.items():
        space.write(name, text)
    maintain(space.home, space.path)
    return space


@pytest.fixture
def check(bare, capsys):
    def run(*words):
        main(["--home", str(bare.home.path), "check", "--json", *words])
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("name", "left"),
    [
        *((name, None) for name in KEPT),
        *(
            ("MEMORY.md", left)
            for left in ("", "\0" * 99, "\ufeff\r\n", memory(), "# Memory\n_None yet_\n")
        ),
        (TASKS, "\n"),
        (TODAY, ""),
    ],
)
def test_a_lost_file_needs_attention_and_comes_back(kept, check, name, left):
    kept.remove(name) if left is None else kept.write(name, left)
    maintain(kept.home, kept.path)  # which makes a new daily file, and backs up what is left
    [finding] = kept.findings()
    assert kept.verdict().has_lost_memory
    assert f"loremesh backups {name} --restore 2" in finding.cause
    report = check("--add-missing")
    assert (report["restored"], report["score"], kept.read(name)) == ([name], 100, KEPT[name])


def test_a_loss_stands_when_the_agent_begins_again_and_keeps_its_backup(kept, check, monkeypatch):
    kept.remove("MEMORY.md")
    maintain(kept.home, kept.path)
    kept.write("MEMORY.md", new := memory(stable="- Likes tea"))
    monkeypatch.setattr(backups, "BACKUP_DAYS", 0)
    maintain(kept.home, kept.path)
    [finding] = check("--add-missing")["findings"]
    assert kept.read("MEMORY.md") == new
    assert "peanuts" in (kept.path / finding["cause"].partition(" from ")[2]).read_text()
    kept.write("MEMORY.md", memory(stable="- Likes tea\n- Allergy: peanuts\n- Lives in Oslo"))
    assert kept.rules() == set()


FACTS = memory(
    stable="- Ana is allergic to peanuts and to penicillin\n- The rent is due on the third\n"
    "- Her brother Bo lives in Oslo with two children"
)
RECIPE = "# Pancakes\nWhisk three eggs with a pint of milk, then fold in all of the flour slowly.\n"


@pytest.mark.parametrize("name", ["MEMORY.md", LESSONS, TODAY])
@pytest.mark.parametrize("remedy", ["restore", "copy", "accept"])
def test_a_file_overwritten_with_other_text_needs_attention(kept, check, capsys, name, remedy):
    for _ in range(2):
        kept.write(name, FACTS)
        Writer(kept.home, kept.path).snapshot()
        check("--accept-losses")
        kept.write(name, RECIPE * 9)
        [finding] = [found for found in kept.findings() if found.rule == "file-lost"]
        assert kept.verdict().has_lost_memory
        Writer(kept.home, kept.path).snapshot()
        if remedy == "restore":
            main(["--home", str(kept.home.path), *finding.cause.split("`")[1].split()[1:]])
            assert "Restored" in capsys.readouterr().out and kept.read(name) == FACTS
        elif remedy == "copy":
            kept.write(name, FACTS)
        else:
            check("--accept-losses")
        for _ in range(2):
            assert not kept.verdict().has_lost_memory
            Writer(kept.home, kept.path).snapshot()


def test_memory_in_other_sentences_is_no_loss(kept):
    kept.write("MEMORY.md", FACTS)
    maintain(kept.home, kept.path)
    kept.write("MEMORY.md", memory(stable="- Allergic to peanuts. Bo lives in Oslo. Rent is due"))
    assert kept.rules() == set()


def test_an_accepted_loss_is_not_reported_but_the_next_is(kept, check):
    for _ in range(2):
        kept.write("MEMORY.md", memory())
        report = check("--accept-losses")
        assert (report["accepted"], report["score"]) == (["MEMORY.md"], 100)
        kept.write("MEMORY.md", KEPT["MEMORY.md"])
        maintain(kept.home, kept.path)


def test_the_other_notes_of_a_lost_folder_come_back_too(kept, check):
    kept.remove("memory")
    check("--add-missing")
    assert kept.read("memory/flat.md") == "The rent is due monthly."


def test_ordinary_tidying_is_no_loss(kept):
    kept.write(TASKS, "# Active Tasks\n")
    kept.write("MEMORY.md", memory(stable="- All in other words"))
    kept.remove("memory/flat.md", "BOOTSTRAP.md")
    assert kept.rules() == set()


def test_an_adopted_file_has_a_backup_at_once(bare, check):
    bare.write("MEMORY.md", KEPT["MEMORY.md"])
    bare.adopt()
    bare.remove("MEMORY.md")
    assert check("--add-missing")["restored"] == ["MEMORY.md"]


def test_another_workspace_has_not_lost_what_the_first_had(kept, tmp_path):
    adopt(kept.home, Config(name="desk", workspace=str(tmp_path / "second")))
    assert not judge(inspect(kept.home, tmp_path / "second").evidence()).has_lost_memory
    kept.adopt()
    assert kept.rules() == set()


def test_a_missing_workspace_is_one_finding_and_is_not_written_to(kept, check):
    kept.remove(".")
    for state in ("is missing", "is empty"):
        [finding] = check("--fix")["findings"]
        assert (finding["rule"], finding["cause"]) == ("workspace-missing", state)
        kept.path.mkdir(exist_ok=True)
    assert kept.files() == {}
    check("--add-missing", "--fix")
    assert {name: kept.read(name) for name in KEPT} == KEPT
    assert ("memory/flat.md" in kept.files(), kept.rules()) == (True, set())


def test_starting_a_lost_workspace_anew_is_no_all_clear(kept):
    kept.remove(".")
    kept.adopt()
    assert {"MEMORY.md", "USER.md"} <= {found.file for found in kept.findings()}


def test_a_lost_workspace_inside_the_home_is_refilled(bare):
    bare.config, bare.path = Config(name="desk"), bare.home.path / "workspace"
    save_config(bare.home, bare.config)
    bare.write("MEMORY.md", KEPT["MEMORY.md"])
    bare.adopt()
    bare.remove(".")
    assert "MEMORY.md" in refill_workspace(bare.home, bare.config)
    assert bare.read("MEMORY.md") == KEPT["MEMORY.md"]
