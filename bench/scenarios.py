"""Every scenario, in the order in which they run, and the tools that are given each."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from bench import commands, growth, rivalry
from bench.trial import Figures, Trial

_ALL, _FAST, _OURS = ("loremesh", "tuned", "default"), ("loremesh", "tuned"), ("loremesh",)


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
    "rewrite": _named(rivalry.rewrite, _FAST),
    "back-to-back": _named(rivalry.back_to_back, _FAST),
    "idle": _named(rivalry.idle, _ALL),
    "restart": _named(rivalry.restart, _FAST),
    "bulk": _named(rivalry.bulk, _FAST),
    "attachments": _named(rivalry.attachments, _FAST),
    "five-nodes": _named(rivalry.five_nodes, _FAST),
    "small": _named(growth.small, _OURS),
    "large": _named(growth.large, _OURS),
    "flat": _named(growth.flat, _OURS),
    "history": _named(growth.history, _OURS),
    "busy": _named(growth.busy, _OURS),
    "mesh": _named(growth.mesh, _OURS),
    "commands": _named(commands.commands, _OURS),
    "workspace": _alone("workspace", "The workspace"),
    "agent": _alone("agent", "MCP tools"),
    "merge": _alone("merge", "Merging one note"),
    "dashboard": _alone("dashboard", "The dashboard"),
}
