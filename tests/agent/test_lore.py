"""Reading, writing and sharing in the vault, with the node stopped."""

import fcntl
import signal
import sys
import threading

import pytest

from node.memory.tools.fits import OPENCLAW, Caller
from node.memory.tools.links import aliases_in
from node.memory.tools.toolbox import Toolbox
from node.memory.workspace.refusal import RefusedError
from protocol.formats.mentions import mention_finder
from vault.binding import Places
from vault.folder.holds import WAS_IGNORED
from vault.folder.withheld import Withheld


def put(vault, **notes):
    for name, text in notes.items():
        path = vault / f"{name.replace('__', '/')}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


@pytest.mark.parametrize(
    "typed",
    [
        *("[[Café plan]]", "[[cafe\u0301 PLAN#Costs|the plan]]", "![[Café plan.md]]"),
        *("[[Café plan\\|in a table]]", "[[work/Café plan]]", "Café plan", "a/WORK/café plan.md"),
        *("[[The bistro]]", "the bistro", "[[Q1/Q2: what?]]", "[[.NET]]"),
    ],
)
def test_a_note_is_found_by_link_or_alias(tool, vault, typed):
    head = '\ufeff---\r\naliases:\r\n  - The Bistro\r\n  - "Q1/Q2: what?"\r\n  - .NET\r\n---\r\n'
    put(vault, **{"a__Work__Café plan": head, "homework__Other Café plan": ""})
    assert tool("lore_read", path=typed)["path"] == "a/Work/Café plan.md"


def test_a_name_that_fits_several_notes(tool, vault):
    put(vault, a__Plan="", b__Plan="", b="", c="---\nalias: Plan\n---\n")
    with pytest.raises(RefusedError, match=r"a/Plan.md\n  b/Plan.md$"):
        tool("lore_read", path="[[Plan]]")
    put(vault, Plan="")
    assert tool("lore_read", path="[[Plan]]")["path"] == "Plan.md"
    assert [tool("lore_read", path=typed)["path"] for typed in ("b", "[[b]]")] == ["b", "b.md"]


@pytest.mark.parametrize(
    "typed", ["[[../workspace/MEMORY]]", "[[linked]]", "[[.hidden/a]]", "[[]]"]
)
def test_a_link_leads_nowhere_outside_the_vault(tool, vault, workspace, typed):
    (vault / "linked.md").symlink_to(workspace / "MEMORY.md")
    put(vault, **{".hidden__a": "x"})
    with pytest.raises(RefusedError):
        tool("lore_read", path=typed)


@pytest.mark.parametrize(
    ("field", "aliases"),
    [
        ("aliases: [One, \"Two, too\", 'It''s']", ["One", "Two, too", "It's"]),
        ("Alias: One, Two  # old", ["One", "Two"]),
        ("aliases:\n- One, two\n\n- 'C# '\ntags:\n- no", ["One, two", "C# "]),
        ("aliases: [\n  One,\n  Two\n]", ["One", "Two"]),
        ("aliases:\ntitle: no", []),
    ],
)
def test_aliases_as_people_write_them(field, aliases):
    assert aliases_in(f"---\n{field}\n---\naliases: body") == aliases


@pytest.mark.parametrize("line", ['- [ ] "a"\n', "长", "x"])
def test_a_long_note_comes_in_pages_that_openclaw_does_not_cut(home, tool, vault, line):
    put(vault, long=line * 30_000)
    toolbox, pages, offset = Toolbox(home, "test", Caller(OPENCLAW)), [], 0
    while offset is not None:
        reply = toolbox.call("lore_read", {"path": "long.md", "offset": offset})
        assert len(repr(reply.text).encode()) < 13_000
        assert "Only a part" in reply.text
        pages.append(reply.data["content"])
        offset = reply.data["next_offset"]
    assert "".join(pages) == tool("lore_read", path="long.md")["content"] == line * 30_000


def test_a_memory_file_can_be_read_in_pages_too(tool, workspace):
    (workspace / "SELF.md").write_text("one\ntwo\nthree\n")
    page = tool("memory_read", file="SELF.md", offset=4, limit=6)
    assert (page["content"], page["next_offset"]) == ("two\n", 8)


def test_sharing_uses_the_folders_that_are_there(cli, tool, vault):
    put(vault, Notes__a="", LESSONS__Desk="- old\n")
    tool("write_note", content="Quinces keep")
    assert "Added to Notes/desk.md" in cli("share", "quinces")
    tool("lore_write", path="notes/A.md", content="more")
    tool("record_lesson", tag="pattern", content="Back up first")
    for _ in range(2):
        shared = tool("record_lesson", tag="pattern", content="Back up first", share=True)
    assert (vault / shared["shared"]).read_text() == f"- old\n- {shared['entry']}\n"
    notes = sorted(str(path.relative_to(vault)) for path in vault.rglob("*.md"))
    assert notes == ["LESSONS/Desk.md", "Notes/a.md", "Notes/desk.md"]


def test_a_lesson_that_cannot_be_shared_is_still_recorded(tool, vault, workspace):
    vault.rmdir()
    [warning] = tool("record_lesson", tag="pattern", content="Back up", share=True)["warnings"]
    assert "It was not shared" in warning
    assert "Back up" in (workspace / ".learnings/lessons.md").read_text()


def test_a_write_says_that_sync_is_stopped_and_still_exits_0(cli):
    assert "Sync is stopped" in cli("tool", "lore_write", "a.md", "text")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has leases")
def test_a_write_waits_for_a_lease_such_as_the_node_takes(tool, vault):
    put(vault, a="one\n")
    with open(vault / "a.md") as held:
        fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        done = threading.Event()

        def let_go_once_asked():
            while fcntl.fcntl(held, fcntl.F_GETLEASE) == fcntl.F_RDLCK and not done.wait(0.01):
                pass
            fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_UNLCK)

        (holder := threading.Thread(target=let_go_once_asked)).start()
        try:
            tool("lore_write", path="a.md", content="two")
        finally:
            done.set()
            holder.join()
    assert (vault / "a.md").read_text() == "one\ntwo\n"


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("- [ ] @pi: water", "a"),
        ("(**@PI**, `@pi-2`).", "ab"),
        ("请@pi检查, ask @pi.", "a"),
        ("@old mac or @Old-Mac", "c"),
        ("@aaaaaaaa", "a"),
        ("me@pi @pi.example @pi/sdk @pine @pi-3 https://x.example/@pi", ""),
    ],
)
def test_what_counts_as_a_mention(line, names):
    mentioned = mention_finder({"a" * 32: "pi", "b" * 32: "pi-2", "c" * 32: "Old Mac"})
    assert mentioned(line) == {letter * 32 for letter in names}


def test_a_path_may_start_with_the_vaults_own(tool, vault):
    assert tool("lore_write", path=f"{vault}/ops/a.md", content="one")["path"] == "ops/a.md"
    assert tool("lore_read", path=f"{vault}/ops/a.md")["content"] == "one\n"
    assert tool("lore_read", path=str(vault))["entries"] == ["ops/"]
    with pytest.raises(RefusedError, match="cannot be in the vault"):
        tool("lore_read", path=f"{vault}/../workspace/MEMORY.md")


def test_shared_lessons_are_no_copy_of_the_lessons_and_hide_none(tool, workspace):
    for number in range(12):
        tool("record_lesson", tag="pattern", content=f"Lesson {number} of life", share=number < 7)
        if number < 7:
            assert tool("lore_write", path="lessons/desk.md", content="- x")["held"] is None
    copy = f"# A copy\n{(workspace / '.learnings/lessons.md').read_text()}"
    assert "private file" in tool("lore_write", path="copy.md", content=copy)["held"]


def test_a_write_into_a_folder_that_was_ignored_says_that_it_is_held(tool, home, vault):
    Withheld(Places(vault, home.store, home.index).withheld).keep_holds({"Mine": WAS_IGNORED})
    assert "was ignored" in tool("lore_write", path="Mine/a.md", content="one")["held"]


def test_a_server_knows_private_text_that_was_saved_since_its_last_write(home, workspace, vault):
    toolbox = Toolbox(home, "test", watching=True)
    assert toolbox.call("lore_write", {"path": "a.md", "content": "one"}).data["held"] is None
    text = "".join(f"- A private thought, number {number}\n" for number in range(6))
    (workspace / "MEMORY.md").write_text(text)
    assert toolbox.call("lore_write", {"path": "a.md", "content": text}).data["held"]
