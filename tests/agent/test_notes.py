import io
import shutil
from datetime import date, timedelta

import pytest

from node.memory.upkeep.maintain import maintain
from node.memory.upkeep.recurring import Recurring, recurring_facts
from node.memory.workspace.refusal import RefusedError

TODAY = date.today()


def test_a_note_of_many_lines_stays_one_note(tool, workspace):
    first = tool("write_note", content="list:\n- one\n# two\n```\nopen")["note_id"]
    second = tool("write_note", content="next")["note_id"]
    assert (first, second) == (f"{TODAY}.1", f"{TODAY}.2")
    tool("promote_note", note_id=first, to="USER.md")
    expected = f"## Facts\n\n- list: ({TODAY})\n  - one\n  # two\n  ```\n  open\n  ```\n"
    assert (workspace / "USER.md").read_text().endswith(expected)


def test_a_note_typed_by_hand_counts(tool, workspace):
    (workspace / f"memory/{TODAY}-notes.md").write_text("\ufeff*\xa09:05\xa0by hand\r\n")
    assert tool("promote_note", note_id=f"{TODAY}.1")["entry"] == f"- by hand ({TODAY})"


def test_promotion_keeps_the_files_own_style(tool, workspace):
    text = "## 🔥 active context\r\n## Recent\r\n## STABLE\r\n- old\r\n\r\n### Topic\r\n- x\r\n"
    text += "## Archive Reference"
    (workspace / "MEMORY.md").write_bytes(b"\xef\xbb\xbf" + text.encode())
    tool("promote_note", content="new")
    expected = text.replace("- old\r\n", f"- old\r\n- new ({TODAY})\r\n")
    assert (workspace / "MEMORY.md").read_bytes() == b"\xef\xbb\xbf" + expected.encode()
    with pytest.raises(RefusedError, match="already"):
        tool("promote_note", content="**NEW**", section="recent")


def test_promotion_needs_the_section(tool, workspace):
    (workspace / "MEMORY.md").write_text("# Mine\n")
    with pytest.raises(RefusedError, match="--unsafe-fixes"):
        tool("promote_note", content="fact")


def test_identity_sections(tool, workspace):
    (workspace / "IDENTITY.md").write_text(
        "# Me\n```\n## Vibe\n```\n## 🎭 VIBE\nold\n### Sub\nx\n\n## End\nz"
    )
    tool("identity_update", section="## vibe", content="## Vibe\nnew")
    tool("identity_update", section="Mission", content="help")
    expected = "# Me\n```\n## Vibe\n```\n## 🎭 VIBE\n\nnew\n\n## End\nz\n\n## Mission\n\nhelp\n"
    assert (workspace / "IDENTITY.md").read_text() == expected


def test_a_soul_in_prose_is_given_as_it_is(tool, workspace):
    (workspace / "SOUL.md").write_text("Be kind.")
    assert tool("soul_info")["traits"] == {}
    assert tool("soul_explain")["explanation"].endswith("Be kind.")


def test_facts_that_recur_are_pointed_out_until_they_are_kept(tool, home, workspace):
    for age, words in enumerate(
        ["Deploys go out on Tuesdays", "deploys go out on **Tuesdays**."] * 2
    ):
        day = TODAY - timedelta(days=age)
        boot = "- A session started on desk. There is no task to resume.\n"
        (workspace / f"memory/{day}-notes.md").write_text(
            f"- 10:0{age} {words}\n- thing {day}{age}x\n"
        )
        (workspace / f"memory/{day}.md").write_text(f"# {day}\n{boot}")
    assert recurring_facts(workspace, TODAY) == [Recurring("Deploys go out on Tuesdays", 4)]
    assert sum("on Tuesdays" in line for line in maintain(home, workspace).notices) == 1
    tool("promote_note", note_id=f"{TODAY}.1")
    assert recurring_facts(workspace, TODAY) == []


def test_share_copies_exactly_one_entry(cli, vault):
    cli("tool", "record_lesson", "error", "rsync needs a slash")
    cli("note", "rsync is installed")
    assert f"{TODAY}.1  rsync is installed" in cli("share", "rsync", code=3)
    cli("share", "needs a slash", "--dry-run")
    assert not any(vault.iterdir())
    for _ in range(2):
        cli("share", "NEEDS", "a", "slash")
    cli("share", f"{TODAY}.1", "--to", "ops.md")
    assert (vault / "lessons/desk.md").read_text() == f"- [error] rsync needs a slash ({TODAY})\n"
    assert (vault / "ops.md").read_text() == f"- rsync is installed ({TODAY})\n"


def test_the_caller_hears_when_a_vault_write_will_be_held(tool, workspace):
    for path, content, reason in (
        ("a/MEMORY.md", "x", "name"),
        ("key.md", "ghp_" + "a1B2" * 9, "credential"),
        ("copy.md", (workspace / "SOUL.md").read_text(), "copy"),
    ):
        assert reason in tool("lore_write", path=path, content=content)["held"]
    assert tool("lore_write", path="psychology/Memory.md", content="x")["held"] is None
    (workspace.parent / "vault/.loremeshignore").write_text("drafts/\n")
    assert "stays" in tool("lore_write", path="drafts/a.md", content="x")["warnings"][0]


def test_replacing_lore_keeps_what_it_replaces(tool, cli):
    digest = tool("lore_write", path="a.md", content="old")["hash"]
    tool("lore_write", path="a.md", content="new", expected_hash=digest)
    assert tool("lore_read", path="a.md")["content"] == "new"
    assert cli("backups", "@vault/a.md", "--json")["backups"][0]["size"] == len("old\n")


def test_a_missing_vault_is_not_recreated(tool, vault):
    shutil.rmtree(vault)
    with pytest.raises(RefusedError, match="is missing"):
        tool("lore_write", path="a/b.md", content="x")
    assert not vault.exists()


def test_an_empty_mount_point_is_not_written_to(cli, home, vault):
    home.store.mkdir()
    assert "loremesh rebind" in cli("tool", "lore_write", "a.md", "x", code=3)
    assert not any(vault.iterdir())


def test_the_commands_are_the_tools(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"from a \x1b[2Jpipe\n")))
    name = cli("note", "-", "--json")["file"]
    assert "from a \\x1b[2Jpipe" in cli("tool", "memory-read", name)
    cli("task", "create", "--goal", "One", "--success-criteria", "a", "b")
    assert cli("task", "list", "--limit", "1", "--json")["tasks"][0]["success_criteria"] == [
        "a",
        "b",
    ]
    assert "exec(" in cli("note", "exec(x)", code=1)
    assert "record_lesson" in cli("tool")
    assert "Did you mean" in cli("tool", "soul", code=3)


def test_an_identity_in_openclaws_form_is_updated_in_place(tool, workspace):
    (workspace / "IDENTITY.md").write_bytes(b"# Me\r\n- **Name:**\r\n- **Vibe:** calm\r\n")
    tool("identity_update", section="name", content="Wren")
    tool("identity_update", section="Vibe", content="dry")
    expected = b"# Me\r\n- **Name:** Wren\r\n- **Vibe:** dry\r\n"
    assert (workspace / "IDENTITY.md").read_bytes() == expected
