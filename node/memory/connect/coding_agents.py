"""What Claude Code, Codex and Gemini CLI need in their settings: a server, and hooks."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from node.memory.connect.additions import Addition
from node.memory.connect.setup import NAME, Connection, Location, Setup
from node.memory.upkeep.checkpoint import AGENT_VARIABLE, OPENCLAW_VARIABLES
from node.memory.workspace.layout import SCRIPTS

# What runs at each event. Claude Code and Codex give them the same names.
_START = ("checkpoint", "briefing")
_HOOKS = {
    "SessionStart": _START,
    "PostToolUse": ("checkpoint",),
    "Stop": ("recap",),
    "PreCompact": ("recap",),
    "SessionEnd": ("checkpoint",),
}
_GEMINI_HOOKS = {
    "SessionStart": _START,
    "AfterTool": ("checkpoint",),
    "AfterAgent": ("recap",),
    "PreCompress": ("recap",),
    "SessionEnd": ("checkpoint",),
}


def locate_claude_code() -> Location:
    chosen = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = Path(chosen or "~/.claude").expanduser().absolute()
    return Location(folder, (folder if chosen else Path.home()) / ".claude.json")


def claude_code(connection: Connection) -> Setup:
    folder, servers = connection.location
    # Otherwise the first turn starts without the server, and its tools must be searched for.
    entry = {"type": "stdio", **connection.server(), "alwaysLoad": True}
    server = Addition(str(servers), ("mcpServers", NAME), entry)
    return Setup([server, *_hooks(connection, folder / "settings.json", _HOOKS)], [])


def locate_codex() -> Location:
    folder = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser().absolute()
    return Location(folder, folder / "config.toml")


def codex(connection: Connection) -> Setup:
    folder, servers = connection.location
    # Codex passes a server only the variables that are named, and waits only a second for one
    # that is not required.
    entry = connection.server() | {"env_vars": list(OPENCLAW_VARIABLES), "required": True}
    server = Addition(str(servers), ("mcp_servers", NAME), entry)
    return Setup([server, *_hooks(connection, folder / "hooks.json", _HOOKS)], [])


def locate_gemini() -> Location:
    folder = Path(os.environ.get("GEMINI_CLI_HOME") or "~").expanduser().absolute() / ".gemini"
    return Location(folder, folder / "settings.json")


def gemini(connection: Connection) -> Setup:
    settings = connection.location.servers
    server = Addition(str(settings), ("mcpServers", NAME), connection.server())
    return Setup([server, *_hooks(connection, settings, _GEMINI_HOOKS)], [])


def _hooks(
    connection: Connection, file: Path, events: Mapping[str, tuple[str, ...]]
) -> list[Addition]:
    """A group of hooks for each event. The three agents give these the same shape."""
    workspace = connection.config.workspace_in(connection.home)
    commands = {"briefing": shlex.join(connection.command("context", "--boot"))}
    for role in ("checkpoint", "recap"):
        script = shlex.quote(str(workspace / SCRIPTS[role]))
        commands[role] = f"{AGENT_VARIABLE}={connection.agent} {script} >/dev/null"
    additions = []
    for event, roles in events.items():
        # Exit code 2 would block the agent, and a script that was deleted should not nag it.
        group = [{"type": "command", "command": f"{commands[role]} || true"} for role in roles]
        additions.append(Addition(str(file), ("hooks", event), {"hooks": group}, listed=True))
    return additions
