"""Where a connected agent keeps memory of its own, outside the workspace."""

import os
import re
from pathlib import Path

from node.home import Home
from node.memory.connect.plan import recorded, settings_in
from node.memory.search.shelves import place_in
from node.memory.workspace.layout import names_in
from node.memory.workspace.reading import inside
from node.memory.workspace.refusal import RefusedError

CLAUDE_CODE = "@claude-code/"
_USUAL_FOLDER = re.compile(rf"{CLAUDE_CODE}(?:projects/[^/]+/memory|agent-memory)/")


def memory_folders(home: Home) -> dict[str, Path]:
    """Claude Code's folders, each under the start of the names that tools give its files."""
    if not (settings := _settings(home)):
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


def place_of(home: Home, name: str) -> Path:
    """Where a file of that memory belongs on this machine, even if its folder is yet to be made."""
    if not (settings := _settings(home)):
        raise RefusedError("missing", "run `loremesh connect claude-code`, then import again")
    if found := place_in(memory_folders(home), name):
        return inside(*found)
    if _USUAL_FOLDER.match(name):
        return inside(settings.parent, name.removeprefix(CLAUDE_CODE))
    raise RefusedError("missing", "Claude Code has no such memory folder here")


def _settings(home: Home) -> Path | None:
    """The file that `connect` changed, as this process may lack CLAUDE_CONFIG_DIR."""
    files = (Path(added.addition.file) for added in recorded(home, "claude-code"))
    return next((file for file in files if file.name == "settings.json"), None)
