import json
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from node.memory.connect import splice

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
    assert server["alwaysLoad"] is True
    assert server["args"][-3:] == ["claude-code", "--profile", "coding"]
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
    [
        ("claude-code", "CLAUDE_CONFIG_DIR"),
        ("openclaw", "OPENCLAW_STATE_DIR"),
        ("codex", "CODEX_HOME"),
        ("gemini", "GEMINI_CLI_HOME"),
    ],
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
    assert settings["plugins"]["entries"]["loremesh"]["enabled"]
    assert "mcp" in settings["mcp"]["servers"]["loremesh"]["args"]
    assert "// shared notes" in file.read_text()
    cli("connect", "openclaw", "--undo")
    assert files() == before
    assert not (Path.home() / ".openclaw/extensions/loremesh").exists()


def test_undoing_keeps_what_the_owner_added_since(cli):
    cli("connect", "claude-code")
    file = Path.home() / ".claude.json"
    settings = json.loads(file.read_text())
    settings["mcpServers"] = {"a": {}, **settings["mcpServers"]}
    file.write_text(json.dumps(settings))
    cli("connect", "claude-code", "--undo")
    assert json.loads(file.read_text()) == {"mcpServers": {"a": {}}}


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "No OpenClaw agent works in"),
        ({"plugins": {"enabled": False}}, "only the shared tools"),
        ({"plugins": {"deny": ["loremesh"]}}, "only the shared tools"),
        ({"bindings": [{"session": {"groupScope": "main"}}]}, "groups share the main session"),
    ],
)
def test_what_keeps_openclaw_from_its_memory_is_named(cli, settings, said):
    saved(".openclaw/openclaw.json", json.dumps(settings))
    assert said in cli("connect", "openclaw", code=1)


@pytest.mark.parametrize(("before", "after"), [([], []), (["irc"], ["loremesh", "irc"])])
def test_openclaws_allowed_plugins_are_never_narrowed(cli, before, after):
    file = saved(".openclaw/openclaw.json", json.dumps({"plugins": {"allow": before}}))
    cli("connect", "openclaw", code=1)
    assert json.loads(file.read_text())["plugins"]["allow"] == after


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        None,
        '# mine\nmodel = "a"  # why\n',
        '[mcp_servers.docs]\ncommand = "d"\n\n# last\n[tui]\nx = 1\n',
        'mcp_servers = { docs = { command = "d" } }\n',
        'mcp_servers.docs.command = "d"\nmodel = "a"\n',
    ],
)
def test_codex_keeps_its_settings(cli, text, ending):
    file = Path.home() / ".codex/config.toml"
    if text:
        saved(".codex/config.toml", text.replace("\n", ending))
    before = files()
    assert "/hooks" in cli("connect", "codex")
    assert "already connected" in cli("connect", "codex")
    settings, theirs = tomllib.loads(file.read_text()), tomllib.loads(text or "")
    server = settings["mcp_servers"].pop("loremesh")
    assert "codex" in server["args"] and server["required"] is True
    assert settings == {"mcp_servers": {}} | theirs
    assert "SessionStart" in json.loads(file.with_name("hooks.json").read_text())["hooks"]
    cli("connect", "codex", "--undo")
    assert files() == before


def test_what_the_owner_set_in_our_entry_outlasts_a_change_of_profile(cli):
    cli("connect", "codex")
    file = Path.home() / ".codex/config.toml"
    file.write_text(file.read_text() + 'enabled = false\n[mcp_servers.loremesh.env]\nA = "b"\n')
    cli("connect", "codex", "--profile", "minimal")
    server = tomllib.loads(file.read_text())["mcp_servers"]["loremesh"]
    assert (server["enabled"], server["env"], server["args"][-1]) == (False, {"A": "b"}, "minimal")


def test_geminis_hooks_print_only_json(cli, tool, tmp_path):
    tool("record_lesson", tag="workflow", content="Use pnpm")
    cli("connect", "gemini")
    settings = json.loads((Path.home() / ".gemini/settings.json").read_text())
    assert "gemini" in settings["mcpServers"]["loremesh"]["args"]
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(tmp_path)})
    silent, printed = (
        subprocess.check_output(hook["command"], shell=True, input=event, text=True)
        for hook in settings["hooks"]["SessionStart"][0]["hooks"]
    )
    briefing = json.loads(printed)["hookSpecificOutput"]["additionalContext"]
    assert (silent, "Use pnpm" in briefing, "mcp_loremesh_search" in briefing) == ("", True, True)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (".claude/settings.json", '{\n"a": 1\n"b": 2}', "line 3"),
        (".claude/settings.json", '{"hooks": []}', "unexpected type"),
        (".claude.json", '{"mcpServers": {"loremesh": {}}}', "set already"),
        (".codex/config.toml", "a = 1\nb = \n", "line 2"),
        (".codex/config.toml", "mcp_servers = 1", "unexpected type"),
        (".codex/config.toml", "[mcp_servers.loremesh]", "set already"),
    ],
)
def test_settings_that_cannot_be_merged_stop_everything(cli, name, text, cause):
    saved(name, text)
    before = files()
    assert cause in cli("connect", "codex" if "codex" in name else "claude-code", code=3)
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
