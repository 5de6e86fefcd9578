"""No private memory is read or written from a chat that is not the owner's own."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.agent.client import serving, started
from tests.support.needs import need

SHARED = {"lore_search", "lore_read", "lore_write", "lore_changes", "mesh_status"}
OWNER = {"key": "agent:main:main", "channel": "irc", "sender": "owner", "owner": True}
GROUP = {"key": "agent:main:irc:group:#room", "channel": "irc", "sender": "guest", "owner": False}


@pytest.fixture
def state(workspace, monkeypatch):
    monkeypatch.setenv("OPENCLAW_WORKSPACE_DIR", str(workspace))
    return Path.home() / ".openclaw"


def settings_in(state):
    return json.loads((state / "openclaw.json").read_text())


@pytest.fixture
def gateway(cli, state, workspace, tmp_path):
    """Runs turns through the plugin that `connect` wrote."""
    need("node")
    cli("connect", "openclaw")

    def run(*turns, **settings):
        config = settings_in(state) | {"agents": {"entries": {"main": {}, "work": {}}}} | settings
        folders = {"main": str(workspace), "work": str(tmp_path)}
        given = json.dumps({"config": config, "folders": folders, "turns": turns})
        host = Path(__file__).with_name("openclaw_host.mjs")
        plugin = state / "extensions/loremesh/index.js"
        return json.loads(subprocess.check_output(["node", host, plugin, given]))

    return run


def test_the_server_that_groups_reach_has_nothing_private(cli, state, workspace, vault):
    secrets = "".join(f"- The axolotl in tank {n} is called number {n * 7}\n" for n in range(9))
    (workspace / "MEMORY.md").write_text(secrets)
    (vault / ".loremeshignore").write_text("diary.md\n")
    for name, text in {"copy": secrets, "diary": "axolotl", "open": "An axolotl swims"}.items():
        (vault / f"{name}.md").write_text(text)
    cli("connect", "openclaw")
    with started(settings_in(state)["mcp"]["servers"]["loremesh"]) as tools:
        assert set(tools.listed()) == SHARED
        assert "private" in tools.refusal("context")
        assert "private" in tools.refusal("search", query="axolotl")
        assert "private" in tools.refusal("write_note", content="planted")
        found = tools.result("lore_search", query="axolotl")
        heading, line = found.content[0].text.splitlines()
        assert (heading.split()[0], line) == ("open.md", "  An axolotl swims")
        assert found.structured_content is None
        for path in ("copy.md", "[[diary]]"):
            assert "not shared" in tools.refusal("lore_read", path=path)
        assert "not shared" in tools.refusal("lore_write", path="diary.md", content="planted")


@pytest.mark.parametrize("how", [{"client": "openclaw-bundle-mcp"}, {"env": {"OPENCLAW_CLI": "1"}}])
def test_a_server_that_was_set_up_another_way_knows_openclaw_too(home, how):
    with serving(home, **how) as tools:
        assert "private" in tools.refusal("memory_read", file="MEMORY.md")
        assert set(tools.listed()) == SHARED


def test_an_agent_that_openclaw_runs_is_not_briefed(cli, monkeypatch):
    monkeypatch.setenv("OPENCLAW_CLI", "1")
    assert cli("context", "--boot") == ""


def test_only_the_owners_own_chats_get_the_private_tools(gateway):
    private = [
        OWNER,
        {"key": "agent:main:main"},  # a heartbeat
        OWNER | {"key": "agent:main:irc:direct:owner"},
        OWNER | {"key": "agent:main:dashboard:1", "channel": "webchat"},
    ]
    others = [
        GROUP,
        OWNER | {"key": GROUP["key"]},
        OWNER | {"key": GROUP["key"], "channel": "webchat"},
        OWNER | {"key": "agent:main:slack:channel:c1:thread:direct"},
        OWNER | {"key": "agent:main:new-kind:room:1"},
        OWNER | {"key": "agent:main:subagent:1", "channel": "webchat"},
        OWNER | {"key": "agent:main:cron:1", "channel": None},
        OWNER | {"key": "agent:work:main"},
        OWNER | {"key": "global"},
        GROUP | {"key": "agent:main:main"},
        GROUP | {"key": "agent:main:irc:direct:guest"},
    ]
    results = gateway(*private, *others, commands={"ownerAllowFrom": ["irc:owner"]})
    assert [bool(r["tools"]) for r in results] == [True] * len(private) + [False] * len(others)
    merged = {"session": {"groupScope": "main"}}
    assert (
        gateway(OWNER, **merged)[0]["tools"] == gateway(OWNER, bindings=[merged])[0]["tools"] == []
    )


def test_the_owners_limits_on_the_server_hold_for_the_plugin(gateway):
    limits = {"toolFilter": {"include": ["memory_*"], "exclude": ["*_write"]}}
    [result] = gateway(OWNER, mcp={"servers": {"loremesh": limits}})
    assert result["tools"] == ["loremesh__memory_list", "loremesh__memory_read"]
    assert gateway(OWNER, mcp={"servers": {"loremesh": {"enabled": False}}})[0]["tools"] == []


def test_a_group_is_not_briefed_nor_recapped_nor_let_in_by_another_session(gateway, workspace):
    lesson = ["loremesh__record_lesson", {"tag": "workflow", "content": "Use pnpm"}]
    missing = ["loremesh__memory_read", {"file": "memory/none.md"}]
    history, own = (["sessions_history", {"sessionKey": key}] for key in ("main", GROUP["key"]))
    previews, changes = ["sessions_list", {"messageLimit": 5}], ["loremesh__lore_changes", {}]
    relay = {"kind": "inter_session", "sourceTool": "sessions_send"}
    first, group, relayed, second = gateway(
        OWNER | {"prompt": "my question", "calls": [lesson, missing, history, changes]},
        GROUP | {"prompt": "a guest's order", "calls": [history, own, previews, changes]},
        {"key": OWNER["key"], "origin": relay, "prompt": "a guest's relay", "calls": [missing]},
        OWNER | {"prompt": "my next"},
    )
    recorded, refused, *untouched = first["replies"]
    assert ("Recorded" in recorded, "There is no" in refused, untouched) == (True, True, [{}, {}])
    assert "Use pnpm" in second["briefing"]
    assert (group["briefing"], relayed["briefing"], relayed["replies"][0]["block"]) == (
        "",
        "",
        True,
    )
    blocked, *let_through = group["replies"]
    assert blocked["block"]
    assert let_through == [{}, {"params": {"messageLimit": 0}}, {"params": {"since": "7d"}}]
    recap = (workspace / ".tmp/session-recap.md").read_text()
    assert "- **User:** my question\n- **Agent:** Answer to my question\n" in recap
    assert "guest" not in recap
    assert "status: active" in (workspace / ".companion-state.md").read_text()


def test_an_openclaw_that_format_1_connected_is_safe_after_the_upgrade(cli, home, state, workspace):
    file, hook = state / "openclaw.json", state / "hooks/loremesh/handler.js"
    server = {"command": "python", "args": ["-m", "node", "mcp", "--profile", "coding"]}
    added = [
        (hook, [], "the old hook", -1),
        (file, ["mcp", "servers", "loremesh"], server, 0),
        (file, ["hooks", "internal", "entries", "loremesh"], {"enabled": True}, 0),
    ]
    record = [
        {"addition": {"file": str(place), "keys": keys, "value": value}, "existing": existing}
        for place, keys, value, existing in added
    ]
    settings = {
        "mcp": {"servers": {"loremesh": server | {"requestTimeoutMs": 5}}},
        "hooks": {"internal": {"entries": {"loremesh": {"enabled": True}}}},
    }
    stored = {
        hook: "the old hook",
        file: json.dumps(settings),
        home.memory / "connected-openclaw.json": json.dumps(record),
        home.memory / "openclaw-transcript.jsonl": '{"message":{"role":"user","content":"guest"}}',
        workspace / ".tmp/session-recap.md": "- **User:** guest",
    }
    for path, text in stored.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    cli("init")
    settings = settings_in(state)
    server = settings["mcp"]["servers"]["loremesh"]
    assert server["args"][-4:] == ["--agent", "openclaw", "--profile", "coding"]
    assert server["requestTimeoutMs"] == 5
    assert ("hooks" in settings, hook.parent.exists()) == (False, False)
    assert (state / "extensions/loremesh/index.js").exists()
    assert "guest" not in cli("recap")
