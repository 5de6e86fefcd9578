import json
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from node.memory.connect import splice
from tests.support.needs import need

COMMENTED = """// mine
{
  agents: { defaults: { workspace: 'WORKSPACE' } }, /* "mcp": { */
  memory: { // shared notes
    search: { extraPaths: ["../docs",], },
  },
  gateway: { auth: { token: "hunter2" } },
}
"""


def saved(name, text):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def files():
    return {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()}


def test_claude_code_settings_are_merged_repeated_and_undone(cli, workspace):
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": "mine"}]}
    settings = saved(".claude/settings.json", json.dumps({"hooks": {"Stop": [theirs]}}, indent=2))
    before = files()
    assert '+  "mcpServers"' in cli("connect", "claude-code", "--dry-run")
    assert files() == before
    cli("connect", "claude-code")
    assert "already connected" in cli("connect", "claude-code")
    cli("connect", "claude-code", "--profile", "coding")
    server = json.loads((Path.home() / ".claude.json").read_text())["mcpServers"]["loremesh"]
    assert server["args"][-3:] == ["mcp", "--profile", "coding"]
    hooks = json.loads(settings.read_text())["hooks"]
    assert theirs in hooks["Stop"]
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(workspace)})
    printed = [
        subprocess.run(hook["command"], shell=True, input=event, text=True, capture_output=True)
        for hook in hooks["SessionStart"][0]["hooks"]
    ]
    assert "Tasks to resume" in printed[1].stdout
    assert "status: active" in (workspace / ".companion-state.md").read_text()
    cli("connect", "claude-code", "--undo")
    assert files() == before
    assert "not connected" in cli("connect", "claude-code", "--undo")


@pytest.mark.parametrize(
    ("agent", "variable"),
    [("claude-code", "CLAUDE_CONFIG_DIR"), ("openclaw", "OPENCLAW_STATE_DIR")],
)
def test_an_upgrade_brings_a_connected_agent_up_to_date(
    cli, workspace, monkeypatch, agent, variable
):
    monkeypatch.setenv("OPENCLAW_WORKSPACE_DIR", str(workspace))
    with monkeypatch.context() as earlier:
        earlier.setenv(variable, str(Path.home() / "chosen"))
        cli("connect", agent, "--profile", "coding")
        wanted = files()
        cli("connect", agent, "--undo")
        earlier.setattr("sys.executable", "/earlier/python")
        cli("connect", agent, "--profile", "coding")
    assert files() != wanted
    cli("init")
    assert {path: sorted(data.replace(b",", b"").split()) for path, data in files().items()} == {
        path: sorted(data.replace(b",", b"").split()) for path, data in wanted.items()
    }


def test_an_upgrade_leaves_an_agent_that_its_owner_disconnected(cli, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("sys.executable", "/earlier/python")
        cli("connect", "claude-code")
    saved(".claude.json", "{}")
    before = files()
    cli("init")
    assert files() == before


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_openclaw_keeps_its_comments(cli, workspace, vault, ending):
    text = COMMENTED.replace("WORKSPACE", str(workspace)).replace("\n", ending)
    file = saved(".openclaw/openclaw.json", text)
    before = files()
    assert "hunter2" not in cli("connect", "openclaw", "--dry-run")
    cli("connect", "openclaw")
    settings = splice.parse(file.read_text()).value
    assert settings["memory"]["search"]["extraPaths"] == [str(vault.resolve()), "../docs"]
    assert settings["hooks"]["internal"]["entries"] == {"loremesh": {"enabled": True}}
    assert "mcp" in settings["mcp"]["servers"]["loremesh"]["args"]
    assert "// shared notes" in file.read_text()
    cli("connect", "openclaw", "--undo")
    assert files() == before
    assert not (Path.home() / ".openclaw/hooks/loremesh").exists()


def test_undoing_keeps_what_the_owner_added_since(cli):
    cli("connect", "claude-code")
    file = Path.home() / ".claude.json"
    settings = json.loads(file.read_text())
    settings["mcpServers"] = {"a": {}, **settings["mcpServers"]}
    file.write_text(json.dumps(settings))
    cli("connect", "claude-code", "--undo")
    assert json.loads(file.read_text()) == {"mcpServers": {"a": {}}}


def test_openclaw_hooks_that_all_load_are_not_narrowed(cli):
    file = saved(".openclaw/openclaw.json", '{"hooks": {"internal": {"enabled": true}}}')
    assert "No OpenClaw agent works in" in cli("connect", "openclaw", code=1)
    assert json.loads(file.read_text())["hooks"] == {"internal": {"enabled": True}}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (".claude/settings.json", '{\n"a": 1\n"b": 2}', "line 3"),
        (".claude/settings.json", '{"hooks": []}', "unexpected type"),
        (".claude.json", '{"mcpServers": {"loremesh": {}}}', "set already"),
    ],
)
def test_settings_that_cannot_be_merged_stop_everything(cli, name, text, cause):
    saved(name, text)
    before = files()
    assert cause in cli("connect", "claude-code", code=3)
    assert files() == before


VALUES = st.recursive(
    st.booleans() | st.text('a"\\/*{,\n'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab"), inner),
    max_leaves=6,
)


@given(st.dictionaries(st.text("ab"), VALUES), VALUES, st.sampled_from([None, 2]))
def test_splicing_agrees_with_json(document, value, indent):
    text = json.dumps(document, indent=indent)
    root = splice.parse(text)
    assert root.value == document
    for child in root.children:
        rest = {key: item for key, item in document.items() if key != child.key}
        assert json.loads(splice.remove(text, root, child)) == rest
    added = splice.insert(text, root, "new", value)
    assert json.loads(added) == {"new": value, **document}
    root = splice.parse(added)
    assert splice.remove(added, root, root.children[0]) == text


def test_the_openclaw_hook_acts_only_for_our_agent(cli, workspace, tmp_path):
    need("node")
    cli("connect", "openclaw", code=1)
    shutil.copy(Path.home() / ".openclaw/hooks/loremesh/handler.js", tmp_path / "handler.mjs")
    script = """
        import handle from "./handler.mjs";
        const handed = {};
        for (const [sessionKey, workspaceDir] of JSON.parse(process.argv[1])) {
          const send = (type, action, context) =>
            handle({ type, action, sessionKey, context, timestamp: new Date() });
          const bootstrapFiles = [];
          await send("message", "received", { content: `question in ${sessionKey}` });
          await send("agent", "bootstrap", { workspaceDir, bootstrapFiles });
          await send("message", "sent", { content: "an answer" });
          handed[sessionKey] = bootstrapFiles.length;
        }
        console.log(JSON.stringify(handed));
    """
    ours = str(workspace)
    sessions = [["agent:b:main", str(tmp_path)], ["agent:a:main", ours], ["agent:a:group:1", ours]]
    words = ["node", "--input-type=module", "-e", script, json.dumps(sessions)]
    printed = subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
    assert list(json.loads(printed.stdout).values()) == [0, 1, 0]
    [recap] = workspace.rglob("*recap*.md")
    assert "question in agent:a:main" in recap.read_text()
    assert "agent:b:main" not in recap.read_text()
    assert "status: active" in (workspace / ".companion-state.md").read_text()


def test_openclaws_other_agents_are_denied_this_memory(cli, workspace):
    entries = {"main": {}, "family": {"tools": {"deny": ["exec"]}}, "work": {"workspace": "/w"}}
    agents = {"defaults": {"workspace": str(workspace)}, "entries": entries}
    file = saved(".openclaw/openclaw.json", json.dumps({"agents": agents}, indent=2))
    before = files()
    cli("connect", "openclaw")
    entries = json.loads(file.read_text())["agents"]["entries"]
    denied = {name: entry.get("tools", {}).get("deny") for name, entry in entries.items()}
    assert denied == {"main": None, "family": ["loremesh__*", "exec"], "work": ["loremesh__*"]}
    cli("connect", "openclaw", "--undo")
    assert files() == before
