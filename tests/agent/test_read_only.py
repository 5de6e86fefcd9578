"""The tools of a read-only member."""

from tests.support.nodes import save, tree


def test_they_say_why_they_cannot_write_to_the_vault(home, vault, workspace, cli):
    home.read_only.touch()
    save(vault / "plan.md", "Ship soon\n")
    why = "read-only member of its mesh, so it cannot write to the vault"
    assert why in cli("tool", "lore_write", "plan.md", "Ship now", code=3)
    said = cli("tool", "record_lesson", "pattern", "Small commits work", "--share", code=1)
    assert "It was not shared" in said and why in said
    assert "Small commits work" in (workspace / ".learnings/lessons.md").read_text()
    for options in ([], ["--dry-run"]):
        assert why in cli("share", "Small commits", *options, code=3)
    assert tree(vault) == {"plan.md": b"Ship soon\n"}
    assert "Ship soon" in cli("tool", "lore_read", "plan.md")

    save(vault / ".loremeshignore", "scratch/\n")
    assert "stays on this machine" in cli("tool", "lore_write", "scratch/a.md", "Mine", code=1)
