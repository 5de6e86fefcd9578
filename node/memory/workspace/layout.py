"""Where the spec's files are in a workspace, and Loremesh's own scratch files beside them."""

import os
from contextlib import suppress
from pathlib import Path

SOUL, PRINCIPLES, AGENTS = "SOUL.md", "PRINCIPLES.md", "AGENTS.md"
MEMORY, HEARTBEAT, SPEC = "MEMORY.md", "HEARTBEAT.md", "MEMORY_SPEC.md"
IDENTITY, USER, FRIENDS, SELF = "IDENTITY.md", "USER.md", "FRIENDS.md", "SELF.md"
BOOT, BOOTSTRAP, TOOLS = "BOOT.md", "BOOTSTRAP.md", "TOOLS.md"
STATE = ".companion-state.md"
TASKS = "memory/active-tasks.md"
PREDICTIONS = "memory/predictions.md"
ARCHIVE = "memory/archive"
LESSONS = ".learnings/lessons.md"
ERRORS = ".learnings/ERRORS.md"
SCRIPTS = {
    "checkpoint": "bin/auto-checkpoint",
    "maintenance": "bin/memory-maintenance",
    "recap": "bin/session-recap",
}
CLAWVAULT = "bin/clawvault-local"

# The private files at the top of a workspace. Tools may write only the first group.
AGENT_KEPT = (MEMORY, IDENTITY, USER, FRIENDS, SELF, BOOT, TOOLS)
OWNER_KEPT = (SOUL, PRINCIPLES, AGENTS, HEARTBEAT, BOOTSTRAP, STATE)

LAST_MAINTENANCE = ".tmp/last-maintenance"
RESULTS = ".tmp/maintenance-results"
RECAP = ".tmp/session-recap.md"
REFRESH_FLAG = ".tmp/memory-needs-refresh"
SESSION = ".tmp/agent-session.json"
SIZES = ".tmp/memory-sizes.json"

_NOT_CONTENT = {".git", ".DS_Store", "lost+found"}


def is_gone(workspace: Path) -> bool:
    """Whether the folder is missing or empty, as when its disk is not mounted."""
    try:
        return _NOT_CONTENT.issuperset(os.listdir(workspace))
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError:
        return False


def names_in(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))
    return []


def state_names(workspace: Path) -> list[str]:
    """The names that the companion state may have, the spec's first."""
    others = (name for name in names_in(workspace) if name.startswith(".daemon-state-"))
    return [STATE, *(name for name in others if name.endswith(".md"))]


def other_spelling(workspace: Path, name: str) -> str | None:
    """A file that is there under the same name in another letter case."""
    path = workspace / name
    twins = (n for n in names_in(path.parent) if n.lower() == path.name.lower() and n != path.name)
    return next(twins, None)
