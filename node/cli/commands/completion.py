"""Print a completion script for your shell.

loremesh completion bash > ~/.local/share/bash-completion/completions/loremesh
loremesh completion zsh > ~/.zfunc/_loremesh
"""

from argparse import ArgumentParser, Namespace

import shtab

from node.cli.main import COMMANDS, Parser, describe, summary
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def run(home: Home, args: Namespace) -> int:
    parser = Parser("loremesh")
    commands = parser.add_subparsers()
    for name in COMMANDS:
        describe(commands.add_parser(name, help=summary(name)), name)
    print(shtab.complete(parser, args.shell))
    return 0
