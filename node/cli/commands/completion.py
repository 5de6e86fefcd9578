"""Print a completion script for your shell.

loremesh completion bash > ~/.local/share/bash-completion/completions/loremesh
loremesh completion zsh > ~/.zfunc/_loremesh
"""

from argparse import ArgumentParser, Namespace

import shtab

from node.cli.main import COMMANDS, Parser, describe, summary
from node.cli.output import say
from node.home import Home

_COMPLETED = {"DIR": shtab.DIRECTORY, "FILE": shtab.FILE, "PATH": shtab.FILE}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def run(home: Home, args: Namespace) -> int:
    parser = Parser("loremesh")
    commands = parser.add_subparsers()
    for name in COMMANDS:
        describe(commands.add_parser(name, help=summary(name)), name)
    for each in (parser, *commands.choices.values()):
        for action in each._actions:
            if kind := _COMPLETED.get(str(action.metavar)):
                action.complete = kind  # type: ignore[attr-defined]
    say(shtab.complete(parser, args.shell))
    return 0
