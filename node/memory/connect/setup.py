"""What the set-up of any agent is made of."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from node.config import Config
from node.home import Home
from node.memory.connect.additions import Addition

NAME = "loremesh"


class Setup(NamedTuple):
    additions: list[Addition]
    notes: list[str]  # what keeps it from working in full


class Location(NamedTuple):
    folder: Path  # the agent's own
    servers: Path  # the file that lists its MCP servers


class Connection(NamedTuple):
    """One agent's connection to one node."""

    home: Home
    config: Config
    agent: str
    profile: str
    location: Location

    def command(self, *words: str) -> list[str]:
        """The words that run a command of ours for this agent.

        An agent's PATH may lack us. -P keeps a project's own `node` folder from being imported.
        """
        program = [sys.executable, "-P", "-m", "node", "--home", str(self.home.path)]
        return [*program, *words, "--agent", self.agent, "--profile", self.profile]

    def server(self) -> dict[str, object]:
        """Its entry among the agent's MCP servers."""
        command, *arguments = self.command("mcp")
        return {"command": command, "args": arguments}


class Agent(NamedTuple):
    locate: Callable[[], Location]
    setup: Callable[[Connection], Setup]
    next_step: str = ""  # what the owner has to do, besides restarting it
