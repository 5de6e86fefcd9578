"""Set an agent up to use this node's tools and hooks.

It adds to the agent's own settings and keeps all that is there. It is safe to repeat.

  loremesh connect openclaw --dry-run
  loremesh connect claude-code --profile coding
  loremesh connect codex --undo
"""

import argparse
from difflib import unified_diff

from node.cli.output import say, say_json, warn
from node.config import load_config
from node.home import Home
from node.memory.connect.agents import AGENTS
from node.memory.connect.plan import FileChange, apply
from node.memory.connect.setup import Connection, Setup
from node.memory.workspace.tool_table import PROFILES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", choices=list(AGENTS))
    parser.add_argument(
        "--profile", choices=list(PROFILES), default="full", help="which tools to offer"
    )
    parser.add_argument("--dry-run", action="store_true", help="show the changes and make none")
    parser.add_argument("--undo", action="store_true", help="remove what was added")


def run(home: Home, args: argparse.Namespace) -> int:
    config, agent = load_config(home), AGENTS[args.agent]
    connection = Connection(home, config, args.agent, args.profile, agent.locate())
    setup = Setup([], []) if args.undo else agent.setup(connection)
    changes = apply(home, args.agent, setup.additions, dry_run=args.dry_run)
    if args.json:
        files = [{"file": change.file, "diff": _diff(change)} for change in changes]
        say_json({"changes": files, "dry_run": args.dry_run, "warnings": setup.notes})
    elif not changes:
        say(f"{args.agent} is {'not' if args.undo else 'already'} connected to this node.")
    elif args.dry_run:
        say("\n".join(map(_diff, changes)))
    else:
        for change in changes:
            verb = "Removed" if change.after is None else "Changed" if change.before else "Wrote"
            say(f"{verb} {change.file}")
        say(f"Restart {args.agent} for this to take effect.")
        if agent.next_step and not args.undo:
            say(agent.next_step)
    for note in setup.notes:
        warn(note)
    return 1 if setup.notes else 0


def _diff(change: FileChange) -> str:
    """The changed lines alone, as the settings around ours may be tokens."""
    before, after = ((text or "").splitlines() for text in (change.before, change.after))
    return "\n".join(unified_diff(before, after, change.file, change.file, n=0, lineterm=""))
