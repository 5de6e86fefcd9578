"""How the tools fit each agent: what it calls them, what it has already, and what it cuts."""

import os
from pathlib import Path
from typing import NamedTuple

from protocol.workspace_limits import OPENCLAW_REPLY_CHARS


class Fit(NamedTuple):
    name: str = "agent"
    prefix: str = ""  # what it puts before a tool's name
    structured: bool = False  # it gets each reply as data too; the others would show it twice
    roams: bool = True  # it works in any folder, and has its personality only in the workspace
    loads_workspace: bool = False  # it puts the workspace's files and skills in its prompt itself
    reply_chars: int | None = None  # it cuts a longer reply


ANY_AGENT = Fit(structured=True, roams=False)
OPENCLAW = Fit("openclaw", "loremesh__", loads_workspace=True, reply_chars=OPENCLAW_REPLY_CHARS)
FITS = {
    fit.name: fit
    for fit in (
        OPENCLAW,
        Fit("claude-code", "mcp__loremesh__"),
        Fit("codex"),  # it lists them by their own names, under the server's
        Fit("gemini", "mcp_loremesh_"),
    )
}


class Caller(NamedTuple):
    """Who calls the tools, and which of them it may call."""

    fit: Fit = ANY_AGENT
    profile: str = "full"
    shared_only: bool = False  # people other than the owner may be giving it orders
    folder: str = ""  # where it works, if a hook said so

    def works_in(self, workspace: Path) -> bool:
        from node.memory.upkeep.checkpoint import is_within

        if not (self.folder or self.fit.roams):
            return True
        return is_within(self.folder or os.curdir, workspace)

    def has_own_copy_of(self, workspace: Path) -> bool:
        return self.fit.loads_workspace and self.works_in(workspace)
