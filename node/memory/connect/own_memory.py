"""Where a connected agent keeps memory of its own, outside the workspace."""

import os
from pathlib import Path

from node.home import Home
from node.memory.connect.plan import recorded, settings_in
from node.memory.workspace.layout import names_in

CLAUDE_CODE = "@claude-code/"


def memory_folders(home: Home) -> dict[str, Path]:
    """Claude Code's folders, each under the start of the names that tools give its files.

    Its place comes from what `connect` changed, as this process may lack CLAUDE_CONFIG_DIR.
    """
    files = (Path(added.addition.file) for added in recorded(home, "claude-code"))
    settings = next((file for file in files if file.name == "settings.json"), None)
    if settings is None:
        return {}
    top = settings.parent
    names = [f"projects/{project}/memory" for project in names_in(top / "projects")]
    names.append("agent-memory")  # of its subagents
    folders = {f"{CLAUDE_CODE}{n}/": top / n for n in names if os.path.isdir(f"{top}/{n}")}
    values = settings_in(settings)
    chosen = values.get("autoMemoryDirectory") if isinstance(values, dict) else None
    if isinstance(chosen, str) and chosen.startswith(("/", "~/")):
        folders[f"{CLAUDE_CODE}memory/"] = Path(chosen).expanduser()
    # Users link the folders of several projects to one.
    first_names: dict[str, str] = {}
    for name, folder in folders.items():
        first_names.setdefault(os.path.realpath(folder), name)
    return {name: folders[name] for name in first_names.values()}
