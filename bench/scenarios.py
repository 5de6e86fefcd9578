"""Every scenario, in the order in which they run, and the tools that are given each."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from bench import changing_commands, commands, growth, rivalry
from bench.trial import Figures, Trial

_OURS = ("loremesh",)
_WATCHING = (*_OURS, "tuned")  # Unison does not stay running, so some rows mean nothing for it
_FAST = (*_WATCHING, "unison")
_ALL = (*_FAST, "default")


class Scenario(NamedTuple):
    title: str
    run: Callable[[Trial], Figures]
    kinds: tuple[str, ...]  # how the names of its tools end


def _named(run: Callable[[Trial], Figures], kinds: tuple[str, ...]) -> Scenario:
    return Scenario(run.__doc__ or "", run, kinds)


def _alone(module: str, title: str) -> Scenario:
    def run(trial: Trial) -> Figures:
        trial.close()
        times = import_module(f"bench.{module}").measure()
        return {f"{label} (ms)": took for label, took in times.items()}

    return Scenario(title, run, _OURS)


SCENARIOS = {
    "first-sync": _named(rivalry.first_sync, _ALL),
    "save": _named(rivalry.save, _ALL),
    "rewrite": _named(rivalry.rewrite, _WATCHING),
    "back-to-back": _named(rivalry.back_to_back, _WATCHING),
    "idle": _named(rivalry.idle, (*_WATCHING, "default")),
    "restart": _named(rivalry.restart, _WATCHING),
    "rename": _named(rivalry.rename, _FAST),
    "delete": _named(rivalry.delete, _FAST),
    "append": _named(rivalry.append, _FAST),
    "bulk": _named(rivalry.bulk, _FAST),
    "folder-rename": _named(rivalry.folder_rename, _FAST),
    "large-file": _named(rivalry.large_file, _FAST),
    "attachments": _named(rivalry.attachments, _FAST),
    "five-nodes": _named(rivalry.five_nodes, _WATCHING),
    "small": _named(growth.small, _OURS),
    "large": _named(growth.large, _OURS),
    "flat": _named(growth.flat, _OURS),
    "history": _named(growth.history, _OURS),
    "busy": _named(growth.busy, _OURS),
    "mesh": _named(growth.mesh, _OURS),
    "commands": _named(commands.commands, _OURS),
    "changing": _named(changing_commands.changing, _OURS),
    "upgrade": _named(changing_commands.upgrade, _OURS),
    "workspace": _alone("workspace", "The workspace"),
    "agent": _alone("agent", "MCP tools"),
    "merge": _alone("merge", "Merging one note"),
    "dashboard": _alone("dashboard", "The dashboard"),
}
