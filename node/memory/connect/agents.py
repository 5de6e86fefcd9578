"""What each agent needs in its settings to use this node."""

import json
import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from node.config import Config
from node.home import Home
from node.memory.connect.plan import Addition, settings_in
from node.memory.workspace.layout import SCRIPTS

NAME = "loremesh"
_HOOK_PAGE = """---
name: loremesh
description: "Keeps the Loremesh workspace's checkpoint and recap current"
metadata:
  { "openclaw": { "events": ["agent:bootstrap", "message:received", "message:sent", "command:new", "command:reset", "session:auto-reset", "session:compact:before", "gateway:shutdown"] } }
---

Written by `loremesh connect openclaw`. Remove it with `loremesh connect openclaw --undo`.
"""  # noqa: E501


class Setup(NamedTuple):
    additions: list[Addition]
    notes: list[str]  # what the owner has to know or do


class Location(NamedTuple):
    folder: Path  # the agent's own
    servers: Path  # the file that lists its MCP servers


class Agent(NamedTuple):
    locate: Callable[[], Location]
    setup: Callable[[Home, Config, str, Location], Setup]


def _locate_claude_code() -> Location:
    chosen = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = Path(chosen or "~/.claude").expanduser().absolute()
    return Location(folder, (folder if chosen else Path.home()) / ".claude.json")


def _claude_code(home: Home, config: Config, profile: str, location: Location) -> Setup:
    folder, servers = location
    workspace = config.workspace_in(home)
    checkpoint, recap = (
        f"{shlex.quote(str(workspace / SCRIPTS[role]))} >/dev/null"
        for role in ("checkpoint", "recap")
    )
    hooks = {
        "SessionStart": [checkpoint, shlex.join(_loremesh(home, "context", "--boot"))],
        "PostToolUse": [checkpoint],
        "Stop": [recap],
        "PreCompact": [recap],
        "SessionEnd": [checkpoint],
    }
    server = {"type": "stdio", **_server(home, profile)}
    additions = [Addition(str(servers), ("mcpServers", NAME), server)]
    for event, commands in hooks.items():
        # Exit code 2 would block the agent, and a script that was deleted should not nag it.
        group = [{"type": "command", "command": f"{c} || true"} for c in commands]
        additions.append(
            Addition(str(folder / "settings.json"), ("hooks", event), {"hooks": group}, listed=True)
        )
    return Setup(additions, [])


def _locate_openclaw() -> Location:
    state = _openclaw_state()
    file = Path(os.environ.get("OPENCLAW_CONFIG_PATH") or state / "openclaw.json")
    return Location(state, file.expanduser().absolute())


def _openclaw(home: Home, config: Config, profile: str, location: Location) -> Setup:
    state, file = location
    workspace = config.workspace_in(home).resolve()
    settings = settings_in(file)
    node = {
        "workspace": str(workspace),
        "transcript": str(home.memory / "openclaw-transcript.jsonl"),
        "boot": _loremesh(home, "context", "--boot"),
    }
    handler = Path(__file__).with_name("openclaw_hook.js").read_text("utf-8")
    vault = str(config.vault_in(home).resolve())  # OpenClaw skips a root that is a symlink
    additions = [
        Addition(str(state / "hooks" / NAME / "HOOK.md"), (), _HOOK_PAGE),
        Addition(
            str(state / "hooks" / NAME / "handler.js"),
            (),
            handler.replace("/* node */ {}", json.dumps(node, indent=2)),
        ),
        Addition(str(file), ("mcp", "servers", NAME), _server(home, profile)),
        Addition(str(file), ("memory", "search", "extraPaths"), vault, listed=True),
    ]
    hooks = _at(settings, "hooks", "internal") or {}
    entries = _at(hooks, "entries") or {}
    # With hooks on and none named, all of them load. Naming ours would turn the others off.
    if _at(hooks, "enabled") is not True or any(
        _at(entries, n, "enabled") is not False for n in entries
    ):
        entry = ("hooks", "internal", "entries", NAME)
        additions.append(Addition(str(file), entry, {"enabled": True}))
    usual, agents = _openclaw_workspaces(settings, state)
    others = [agent for agent, places in agents.items() if workspace not in places]
    # Every agent is offered an MCP server's tools, and this memory belongs to one of them.
    for agent in others if len(others) < len(agents) else ():
        keys = ("agents", "entries", agent, "tools", "deny")
        additions.append(Addition(str(file), keys, f"{NAME}__*", listed=True))
    notes = []
    if _at(hooks, "enabled") is False:
        notes.append(f"hooks.internal.enabled is false in {file}, so no checkpoint will be made.")
    if any(_at(settings, *keys, "$include") for keys in ((), ("hooks",), ("hooks", "internal"))):
        notes.append(f"{file} includes other files. Check your hooks: openclaw hooks list")
    if workspace != usual and len(others) == len(agents):
        notes.append(
            f"No OpenClaw agent works in {workspace}, so the tools will work but no checkpoint or "
            "recap will be made.\nAdopt its workspace, then connect again: "
            "loremesh init --workspace DIR"
        )
    return Setup(additions, notes)


AGENTS = {
    "openclaw": Agent(_locate_openclaw, _openclaw),
    "claude-code": Agent(_locate_claude_code, _claude_code),
}


def _loremesh(home: Home, *words: str) -> list[str]:
    # An agent's PATH may lack us. -P keeps a project's own `node` folder from being imported.
    return [sys.executable, "-P", "-m", "node", "--home", str(home.path), *words]


def _server(home: Home, profile: str) -> dict[str, object]:
    command, *arguments = _loremesh(home, "mcp", "--profile", profile)
    return {"command": command, "args": arguments}


def _at(settings: Any, *keys: str) -> Any:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def _openclaw_state() -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE") or "default"
    name = ".openclaw" if profile == "default" else f".openclaw-{profile}"
    usual = Path(os.environ.get("OPENCLAW_HOME") or "~") / name
    return Path(os.environ.get("OPENCLAW_STATE_DIR") or usual).expanduser().absolute()


def _openclaw_workspaces(settings: Any, state: Path) -> tuple[Path, dict[str, set[Path]]]:
    """The default agent's workspace, and where each listed agent may work."""

    def place(path: object) -> Path:
        return Path(str(path)).expanduser().resolve()

    root = _at(settings, "agents", "defaults", "workspace")
    usual = place(root or os.environ.get("OPENCLAW_WORKSPACE_DIR") or state / "workspace")
    entries = _at(settings, "agents", "entries")
    agents = {}
    for agent in entries if isinstance(entries, dict) else ():
        if own := _at(entries, agent, "workspace"):
            agents[agent] = {place(own)}
        else:
            agents[agent] = {place(f"{root}/{agent}" if root else state / f"workspace-{agent}")}
            if agent == "main" or len(entries) == 1 or _at(entries, agent, "default"):
                agents[agent].add(usual)
    return usual, agents
