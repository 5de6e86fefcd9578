"""Print the prompt that the agent's memory makes.

loremesh context
loremesh context --start     with the boot steps and the tasks to resume
loremesh context --boot      only the briefing, for a start hook
"""

import argparse
from functools import partial

from node.cli.caller import add_caller_options, caller_of
from node.cli.output import say_json
from node.cli.twins import add_tool_arguments, report, run_tool
from node.home import Home
from node.memory.tools.briefing import briefing
from node.memory.tools.fits import OPENCLAW
from node.memory.tools.toolbox import Toolbox
from node.memory.upkeep.checkpoint import is_run_by_openclaw, read_hook


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_tool_arguments(parser, "context")
    add_caller_options(parser)
    parser.add_argument("--boot", action="store_true", help="Only the briefing, for a start hook")


def run(home: Home, args: argparse.Namespace) -> int:
    caller = caller_of(args)
    if not args.boot:
        return run_tool(home, args, "context", caller)
    if is_run_by_openclaw() and caller.fit is not OPENCLAW:
        return 0  # it may be for a group chat, and OpenClaw's plugin briefs the owner's
    hook = read_hook()
    toolbox = Toolbox(home, "hook", caller._replace(folder=hook.get("cwd", "")))
    starting = hook.get("hook_event_name", "SessionStart") == "SessionStart"
    reply = toolbox.run("boot", partial(briefing, starting=starting))
    if args.agent == "gemini":  # which takes only JSON from a hook
        say_json({"hookSpecificOutput": {"additionalContext": reply.text}})
        return 0
    return report(reply, args)
