"""Digest the agent's recent conversation, as bin/session-recap does.

It reads the transcript that a hook names on stdin or named earlier, or Claude Code's newest for
this workspace, and writes .tmp/session-recap.md. No model is used.

  loremesh recap
"""

import argparse

from node.cli.output import say, say_json
from node.cli.workspace import add_workspace_option, chosen_workspace
from node.home import Home
from node.memory.adopt.launchers import upgrade_hook
from node.memory.upkeep.checkpoint import own_transcript, read_hook
from node.memory.upkeep.recap import write_recap


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_workspace_option(parser)


def run(home: Home, args: argparse.Namespace) -> int:
    workspace = chosen_workspace(home, args)
    upgrade_hook(home, workspace)  # hooks run this too, so it is done even if no node is started
    text = write_recap(workspace, own_transcript(read_hook(), workspace))
    if args.json:
        say_json({"recap": text})
    else:
        say(text.rstrip())
    return 0
