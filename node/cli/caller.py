"""The options by which an agent's settings say who is calling."""

import argparse

from node.memory.tools.fits import ANY_AGENT, FITS, Caller
from node.memory.workspace.tool_table import PROFILES


def add_caller_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", choices=list(FITS), help="fit the replies to this agent")
    parser.add_argument(
        "--profile", choices=list(PROFILES), default="full", help="which tools to offer"
    )


def caller_of(args: argparse.Namespace) -> Caller:
    return Caller(FITS.get(args.agent, ANY_AGENT), args.profile)
