"""Record an agent's activity, as bin/auto-checkpoint does.

It takes a hook's JSON on stdin, flushes the companion state, makes today's daily file, and starts
the recap and maintenance when they are due. Hooks should run the script, which starts faster.

  loremesh checkpoint < hook.json
"""

import argparse

from node.cli.output import say_json
from node.cli.workspace import add_workspace_option, chosen_workspace
from node.home import Home
from node.memory.upkeep.checkpoint import run_hook


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_workspace_option(parser)


def run(home: Home, args: argparse.Namespace) -> int:
    code = run_hook(home, workspace := chosen_workspace(home, args))
    if args.json:
        say_json({"workspace": str(workspace)})
    return code
