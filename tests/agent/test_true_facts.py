"""A guess may warn, but it never refuses a fact or costs a point."""

from datetime import date, timedelta

import pytest

from node.memory.check.observe import local_findings, observe, survey_workspace
from node.memory.workspace.refusal import RefusedError
from protocol.scoring import judge

PAIRS = [
    ("Allergy: peanuts", "Allergy: penicillin"),
    ("Keep the samples at -18 degrees", "Keep the samples at 18 degrees"),
    ("Alert when load < 5", "Alert when load > 5"),
    ("Retry if code == 0", "Retry if code != 0"),
    ("The fee is $20", "The fee is €20"),
    ("Blood group A+", "Blood group A-"),
    ("The laser gives 5 mW", "The laser gives 5 MW"),
    ("Copy with cp -r", "Copy with cp -R"),
    ("Ignore *.log", "Ignore .log"),
    ("The area is 10²", "The area is 102"),
    ("Backups ✅", "Backups ❌"),
    ("Dentist on 2031-03-01", "Dentist on 2031-04-05"),
    ("Dentist (2031-03-01)", "Dentist (2031-04-05)"),
    ("Read [the guide](a.md)", "Read [the guide](b.md)"),
    ("Wrap it in <div>", "Wrap it in <span>"),
    ("वह आता है", "वह आती है"),
    ("Email: a@example.org", "Email: b@example.org"),
    ("User likes tea", "User doesn't like tea"),
]


@pytest.mark.parametrize("pair", PAIRS, ids=[first for first, _ in PAIRS])
def test_both_facts_are_kept(tool, workspace, pair):
    for fact in pair:
        tool("promote_note", content=fact)
        tool("record_lesson", tag="pattern", content=fact)
    for name in ("MEMORY.md", ".learnings/lessons.md"):
        assert all(fact in (workspace / name).read_text() for fact in pair)
    assert judge(observe(workspace)).score == 100


def test_a_second_allergy_is_no_finding_and_a_second_editor_warns(tool, workspace):
    for fact in ("Allergy: peanuts", "Allergy: penicillin", "Editor: vim"):
        assert tool("promote_note", content=fact)["warnings"] == []
    assert local_findings(survey_workspace(workspace)) == []
    [warning] = tool("promote_note", content="Editor: nano")["warnings"]
    assert "'Editor: vim" in warning


def test_the_same_words_about_another_person_or_day_are_kept(tool, workspace):
    path, earlier = workspace / "MEMORY.md", date.today() - timedelta(days=7)
    path.write_text(
        f"## Active Context\n## Recent\n- Paid the cleaner ({earlier})\n"
        "## Stable\n### Ana\n- Is allergic to nuts\n## Archive Reference\n"
    )
    for fact, section in (("Is allergic to nuts", "stable"), ("Paid the cleaner", "recent")):
        tool("promote_note", content=fact, section=section)
        assert path.read_text().count(fact) == 2
        with pytest.raises(RefusedError, match="has this fact already"):
            tool("promote_note", content=f"**{fact.upper()}**.", section=section)
