"""Brings the settings of connected agents up to date after an upgrade."""

import logging
from contextlib import suppress
from pathlib import Path

from node.config import Config
from node.home import Home
from node.memory.connect import plan
from node.memory.connect.additions import Addition
from node.memory.connect.agents import AGENTS
from node.memory.connect.setup import Connection, Location
from node.memory.upkeep.recap import MIXED_TRANSCRIPT
from node.memory.workspace.layout import RECAP
from node.memory.workspace.reading import inside
from node.memory.workspace.refusal import RefusedError
from protocol.errors import LoremeshError

log = logging.getLogger(__name__)


def refresh_connections(home: Home, config: Config) -> None:
    """Connect each connected agent again, if this release would add something else."""
    _drop_mixed_transcript(home, config)
    for agent in AGENTS:
        try:
            _refresh(home, config, agent)
        except (LoremeshError, OSError) as error:
            log.warning("%s\nThen bring %s up to date: loremesh connect %s", error, agent, agent)


def _refresh(home: Home, config: Config, agent: str) -> None:
    earlier = [added.addition for added in plan.recorded(home, agent)]
    server = next((a for a in earlier if isinstance(a.value, dict) and "args" in a.value), None)
    if not (server and plan.is_present(server)):  # the owner may have removed it by hand
        return
    profile = server.value["args"][-1]
    connection = Connection(home, config, agent, profile, _location(server, earlier))
    wanted = AGENTS[agent].setup(connection).additions
    # Which agents were denied the tools depended on variables too, so a denial stays.
    wanted += [a for a in earlier if a.keys[-1:] == ("deny",) and a not in wanted]
    is_outdated = any(addition not in wanted for addition in earlier)
    if is_outdated or not all(plan.is_present(a) for a in wanted if a not in earlier):
        plan.apply(home, agent, wanted, dry_run=False)
        log.warning("The settings of %s were brought up to date. Restart it.", agent)


def _location(server: Addition, additions: list[Addition]) -> Location:
    """Where the record says that the settings are. A service lacks the variables that chose it."""
    hook = next((a for a in additions if a.file != server.file), server)
    # A hook is an entry in a file in the agent's folder, or a file of ours two folders below it.
    folder = Path(hook.file).parents[0 if hook.keys else 2]
    return Location(folder, Path(server.file))


def _drop_mixed_transcript(home: Home, config: Config) -> None:
    """Delete format 1's log of OpenClaw's messages, and the recap that was made from it.

    It gave every member of a group as the owner. OpenClaw has the conversations themselves.
    """
    transcript = home.memory / MIXED_TRANSCRIPT
    if transcript.exists():
        with suppress(OSError, RefusedError):
            inside(config.workspace_in(home), RECAP).unlink()
        transcript.unlink()
