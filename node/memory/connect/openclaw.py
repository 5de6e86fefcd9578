"""What OpenClaw needs: a server for the shared tools, and a plugin for the private ones.

OpenClaw offers a server's tools in every chat. Its tool policy for groups is set per channel, a
group's own policy replaces it, and the `*` entry that holds it also admits every group. Only a
plugin is told which chat a turn is in, so only the plugin has the private tools.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from node.memory.connect.additions import Addition
from node.memory.connect.plan import settings_in
from node.memory.connect.setup import NAME, Connection, Location, Setup
from node.memory.workspace.tool_table import SHARED_TOOLS, tools_in

_ONLY_SHARED = "so OpenClaw gets only the shared tools, and no briefing, checkpoint or recap."


def locate() -> Location:
    profile = os.environ.get("OPENCLAW_PROFILE") or "default"
    name = ".openclaw" if profile == "default" else f".openclaw-{profile}"
    usual = Path(os.environ.get("OPENCLAW_HOME") or "~") / name
    state = Path(os.environ.get("OPENCLAW_STATE_DIR") or usual).expanduser().absolute()
    file = Path(os.environ.get("OPENCLAW_CONFIG_PATH") or state / "openclaw.json")
    return Location(state, file.expanduser().absolute())


def setup(connection: Connection) -> Setup:
    home, config, (state, file) = connection.home, connection.config, connection.location
    workspace, settings = config.workspace_in(home).resolve(), settings_in(file)
    vault = str(config.vault_in(home).resolve())  # OpenClaw skips a root that is a symlink
    entry = {"enabled": True, "hooks": {"allowConversationAccess": True}}
    additions = [
        *_plugin_files(connection, workspace),
        Addition(str(file), ("mcp", "servers", NAME), connection.server()),
        Addition(str(file), ("memory", "search", "extraPaths"), vault, listed=True),
        Addition(str(file), ("plugins", "entries", NAME), entry),
    ]
    if _at(settings, "plugins", "allow"):  # a list of one would turn every other plugin off
        additions.append(Addition(str(file), ("plugins", "allow"), NAME, listed=True))
    usual, agents = _workspaces(settings, state)
    others = [agent for agent, places in agents.items() if workspace not in places]
    notes = list(_obstacles(settings, file))
    if len(others) < len(agents):
        # Every agent is offered a server's tools, and this node belongs to one of them.
        for agent in others:
            keys = ("agents", "entries", agent, "tools", "deny")
            additions.append(Addition(str(file), keys, f"{NAME}__*", listed=True))
    elif workspace != usual:
        notes.append(
            f"No OpenClaw agent works in {workspace}, so the tools will work but no checkpoint or "
            "recap will be made.\nAdopt its workspace, then connect again: "
            "loremesh init --workspace DIR"
        )
    return Setup(additions, notes)


def _plugin_files(connection: Connection, workspace: Path) -> list[Addition]:
    from node.memory.tools.toolbox import schema_of  # which imports every tool

    private = {n: tool for n, tool in tools_in(connection.profile).items() if n not in SHARED_TOOLS}
    node = {
        "workspace": str(workspace),
        "transcript": str(connection.home.memory / "openclaw-owner.jsonl"),
        "boot": connection.command("context", "--boot"),
        "tool": connection.command("tool", "--stdin"),
        "tools": [
            {"name": name, "description": tool.summary, "parameters": schema_of(name)}
            for name, tool in private.items()
        ],
    }
    names = [f"{NAME}__{name}" for name in private]
    manifest = {
        "id": NAME,
        "name": "Loremesh",
        "description": "Private memory for the owner's chats. From `loremesh connect openclaw`.",
        "activation": {"onStartup": True},
        "contracts": {"tools": names},
        # The profiles that allow a server's tools.
        "toolMetadata": {name: {"profiles": ["coding", "messaging", "full"]} for name in names},
        "configSchema": {"type": "object", "additionalProperties": False},
    }
    package = {"name": NAME, "type": "module", "openclaw": {"extensions": ["./index.js"]}}
    code = Path(__file__).with_name("openclaw_plugin.js").read_text("utf-8")
    texts = {
        "index.js": code.replace("/* node */ {}", json.dumps(node)),
        "package.json": json.dumps(package, indent=2) + "\n",
        "openclaw.plugin.json": json.dumps(manifest, indent=2) + "\n",
    }
    folder = connection.location.folder / "extensions" / NAME
    return [Addition(str(folder / name), (), text) for name, text in texts.items()]


def _obstacles(settings: Any, file: Path) -> Iterator[str]:
    """The owner's settings that keep private memory from their own chats."""
    if _at(settings, "plugins", "enabled") is False:
        yield f"plugins.enabled is false in {file}, {_ONLY_SHARED}"
    elif NAME in (_at(settings, "plugins", "deny") or ()):
        yield f"plugins.deny in {file} lists {NAME}, {_ONLY_SHARED}"
    if _at(settings, "$include") or _at(settings, "plugins", "$include"):
        yield f"{file} includes other files. Check the plugin: openclaw plugins inspect {NAME}"
    routes = [settings, *(_at(settings, "bindings") or ())]
    scopes = [_at(route, "session", "groupScope") for route in routes]
    if "main" in scopes or _at(settings, "session", "scope") == "global":
        yield f"In {file}, groups share the main session, so it gets only the shared tools."


def _at(settings: Any, *keys: str) -> Any:
    """The value that the keys lead to, or None."""
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def _workspaces(settings: Any, state: Path) -> tuple[Path, dict[str, set[Path]]]:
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
