"""Run this node until Ctrl-C, creating it first if needed.

loremesh up --vault ~/Lore
loremesh up --join CODE
loremesh up --join CODE --peer desk.example:7466 --no-mdns
"""

from argparse import ArgumentParser, Namespace

from node.cli import foreground
from node.cli.output import warn
from node.cli.settings import add_settings, chosen_config
from node.home import Home
from node.setup import refill_workspace, set_up, sole_use, workspace_has_gone
from protocol.invitation import read_code


def add_arguments(parser: ArgumentParser) -> None:
    add_settings(parser)
    parser.add_argument("--join", metavar="CODE", help="from `loremesh invite` on a member")
    parser.add_argument("--at", metavar="HOST:PORT", help="the inviter, if mDNS cannot find it")


def run(home: Home, args: Namespace) -> int:
    if args.join:
        read_code(args.join)
    config = chosen_config(home, args)
    with sole_use(home):
        workspace, gone = config.workspace_in(home), workspace_has_gone(home, config)
        if gone and (restored := refill_workspace(home, config)) is not None:
            warn(f"The workspace {workspace} was lost. Files restored: {len(restored)}.")
            gone = False
        elif gone:
            warn(
                f"The workspace {workspace} is missing or empty. If it is on another disk, mount "
                "that. If it is lost, see: loremesh check"
            )
        if added := set_up(home, config, args.seed, adopting=not gone):
            warn(f"Added {len(added)} files to the workspace {workspace}", None)
        warn(f"Syncing {config.vault_in(home)}", None)
        foreground.run(home, config, args.join, args.at)
    return 0
