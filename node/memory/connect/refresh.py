"""Brings the settings of connected agents up to date after an upgrade."""

import logging
from pathlib import Path

from node.config import Config
from node.home import Home
from node.memory.connect import plan
from node.memory.connect.agents import AGENTS, Location
from protocol.errors import LoremeshError

log = logging.getLogger(__name__)


def refresh_connections(home: Home, config: Config) -> None:
    """Connect each connected agent again, if this release would add something else."""
    for agent in AGENTS:
        try:
            _refresh(home, config, agent)
        except (LoremeshError, OSError) as error:
            log.warning("%s\nThen bring %s up to date: loremesh connect %s", error, agent, agent)


def _refresh(home: Home, config: Config, agent: str) -> None:
    """The record says where the settings are: a service lacks the variables that chose them."""
    earlier = [added.addition for added in plan.recorded(home, agent)]
    server = next((a for a in earlier if isinstance(a.value, dict) and "args" in a.value), None)
    hook = next((a for a in earlier if a.file != (server and server.file)), None)
    if not (server and hook and plan.is_present(server)):  # the owner may have removed it by hand
        return
    # A hook is an entry in the folder's settings, or a file of ours in its hooks/loremesh/.
    folder = Path(hook.file).parents[0 if hook.keys else 2]
    location, profile = Location(folder, Path(server.file)), server.value["args"][-1]
    wanted = AGENTS[agent].setup(home, config, profile, location).additions
    # Which agents were denied the tools depended on those variables too, so a denial stays.
    wanted += [a for a in earlier if a.keys[-1:] == ("deny",) and a not in wanted]
    is_outdated = any(addition not in wanted for addition in earlier)
    if is_outdated or not all(plan.is_present(a) for a in wanted if a not in earlier):
        plan.apply(home, agent, wanted, dry_run=False)
