"""The --workspace option of the commands that work on a workspace without a running node."""

import argparse
from pathlib import Path

from node.config import load_config
from node.home import Home, typed_folder
from protocol.errors import LoremeshError


def add_workspace_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workspace", metavar="DIR", help="default: this node's workspace")


def chosen_workspace(home: Home, args: argparse.Namespace) -> Path:
    if args.workspace is None:
        return load_config(home).workspace_in(home)
    path = typed_folder(args.workspace)
    if not path.is_dir():
        raise LoremeshError(f"{path} is not a folder. Give --workspace the agent's own folder.")
    return path.resolve()
