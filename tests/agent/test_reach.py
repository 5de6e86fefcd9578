"""Memory beyond the spec's files, and files that cannot be used."""

import json
import os

import pytest

from node.memory.tools.toolbox import Toolbox
from node.memory.workspace.refusal import RefusedError
from tests.agent.client import new_node
from tests.support.needs import ordinary_user, reachable_folder
from tests.support.nodes import save, wait_for


def found(tool, query="axolotl", **options):
    return sorted(hit["path"] for hit in tool("search", query=query, **options)["hits"])


def listed(tool):
    return {row["file"] for row in tool("memory_list")["files"]}


def tool_of(toolbox):
    return lambda tool, /, **arguments: toolbox.call(tool, arguments).record()


def test_all_of_a_workspaces_markdown_is_searched_and_read_but_not_written(tool, workspace):
    own = ["NOTES.MD", "knowledge/pets/a.md", "memory/b.txt"]
    others = ["app/node_modules/x/README.md", ".git/a.md", "app/.venv/a.md", "keys.txt"]
    for name in own + others:
        save(workspace / name, "axolotl")
    assert found(tool) == found(tool, scope="private") == own
    assert listed(tool) >= set(own) and listed(tool).isdisjoint(others)
    for name in own:
        assert tool("memory_read", file=name)["content"] == "axolotl"
    for name in others:
        with pytest.raises(RefusedError, match="not a memory file"):
            tool("memory_read", file=name)
    with pytest.raises(RefusedError, match="cannot write"):
        tool("memory_write", file="knowledge/pets/a.md", content="x")


def test_a_server_follows_the_workspace(home, workspace, stack):
    toolbox = Toolbox(home, "test", watching=True)
    stack.callback(toolbox.agent.library.close)
    tool = tool_of(toolbox)
    assert found(tool) == []
    save(workspace / "node_modules/x/a.md", "axolotl")
    save(workspace / "knowledge/a.md", "axolotl")
    wait_for(lambda: found(tool) == ["knowledge/a.md"])
    (workspace / "knowledge").rename(workspace / "memory/kept")
    wait_for(lambda: found(tool) == ["memory/kept/a.md"])


def test_a_vault_inside_the_workspace_is_shared_and_found_once(tmp_path):
    vault = tmp_path / "home/workspace/Lore"
    vault.parent.mkdir(parents=True)
    tool = tool_of(Toolbox(new_node(tmp_path / "home", vault=str(vault)), "test"))
    save(vault / "pets/a.md", "axolotl")
    (vault.parent / "shortcut").symlink_to(vault / "pets")
    reply = tool("search", query="axolotl")
    assert [(hit["path"], hit["scope"]) for hit in reply["hits"]] == [("pets/a.md", "shared")]
    assert reply["warnings"] == found(tool, scope="private") == []
    assert not any("pets" in name for name in listed(tool))
    with pytest.raises(RefusedError, match="lore_read"):
        tool("memory_read", file="Lore/pets/a.md")


def test_each_file_that_cannot_be_used_is_named_until_it_is_mended(tool, workspace, tmp_path):
    save(tmp_path / "out/MEMORY.md", "axolotl")
    (workspace / "MEMORY.md").unlink()
    (workspace / "MEMORY.md").symlink_to(tmp_path / "out/MEMORY.md")
    (workspace / "knowledge").symlink_to(tmp_path / "out")
    (workspace / "CLAUDE.md").symlink_to("AGENTS.md")  # whose text is searched, so all is well
    os.mkfifo(workspace / "memory/pipe.md")
    (workspace / "memory/wide.md").write_text("axolotl", "utf-16")
    (workspace / "memory/huge.md").touch()
    os.truncate(workspace / "memory/huge.md", 9 * 2**20)
    reply = tool("search", query="axolotl")
    assert reply["hits"] == []
    assert reply["warnings"] == [
        "Not searched: MEMORY.md (it is a symlink, which tools do not follow).",
        "Not searched: knowledge (it is a symlink, which tools do not follow).",
        "Not searched: memory/huge.md (it is larger than 8 MiB).",
        "Not searched: memory/pipe.md (it is not a regular file).",
        "Not searched: memory/wide.md (it is UTF-16; save it as UTF-8).",
    ]
    assert "MEMORY.md (it is a symlink" in tool("memory_list")["warnings"][0]
    (tmp_path / "out/MEMORY.md").replace(workspace / "MEMORY.md")
    reply = tool("search", query="axolotl")
    assert reply["hits"][0]["path"] == "MEMORY.md" and len(reply["warnings"]) == 4


def test_what_may_not_be_read_is_named():
    with reachable_folder() as folder:
        home = new_node(folder / "home")
        workspace = home.path / "workspace"
        tool = tool_of(Toolbox(home, "test"))
        tool("search", query="all is imported")
        for name in ("closed/a.md", "memory/closed/a.md", "memory/a.md"):
            save(workspace / name, "axolotl")
        with ordinary_user(folder):
            for name in ("closed", "memory/closed", "memory/a.md"):
                (workspace / name).chmod(0)
            assert tool("search", query="axolotl")["warnings"] == [
                "Not searched: closed (the folder cannot be listed).",
                "Not searched: memory/a.md (permission denied).",
                "Not searched: memory/closed (the folder cannot be listed).",
            ]


def test_the_shared_scope_tells_nothing_of_private_memory(home, tool, workspace, vault):
    save(workspace / "memory/axolotl.md", "axolotl diary")
    (workspace / "diary.md").symlink_to("/nowhere")
    save(vault / "a.md", "an axolotl")
    assert tool("search", query="axolotl diary")["warnings"]
    reply = Toolbox(home, "test").call("search", {"query": "axolotl diary", "scope": "shared"})
    assert [hit.path for hit in reply.data["hits"]] == ["a.md"]
    assert "diary" not in repr(reply) and not reply.data["all_words"]


def test_claude_codes_memory_counts_while_it_is_connected(cli, tool, tmp_path, monkeypatch):
    claude = tmp_path / "claude"
    own = ["agent-memory/reviewer/MEMORY.md", "projects/-src-app/memory/pets.md"]
    for name in (*own, "projects/-src-app/plan.md", "projects/-src-app/talk.jsonl"):
        save(claude / name, "axolotl")
    save(tmp_path / "chosen/a.md", "axolotl")
    save(claude / "settings.json", json.dumps({"autoMemoryDirectory": str(tmp_path / "chosen")}))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(claude))
    assert found(tool) == []
    cli("connect", "claude-code")
    with monkeypatch.context() as another_shell:
        another_shell.delenv("CLAUDE_CONFIG_DIR")
        names = sorted(f"@claude-code/{name}" for name in (*own, "memory/a.md"))
        assert found(tool) == names and listed(tool) >= set(names)
    assert found(tool, scope="shared") == []
    assert {tool("memory_read", file=name)["content"] for name in names} == {"axolotl"}
    for name in ("projects/-src-app/plan.md", "projects/-src-app/memory/../plan.md"):
        with pytest.raises(RefusedError):
            tool("memory_read", file=f"@claude-code/{name}")
    cli("connect", "claude-code", "--undo")
    assert found(tool) == []
