"""Finds the command, runs it, and turns an expected failure into a message and exit code 3."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from node.cli.output import say, warn
from node.home import Home
from protocol.errors import LoremeshError, explain

COULD_NOT = 3
COMMANDS = {p.stem: p for p in sorted((Path(__file__).parent / "commands").glob("[a-z]*.py"))}
INTRODUCTION = """Sync a shared vault between your agents' machines and keep their memory healthy.

  loremesh up --vault ~/Lore    start a node; then `loremesh invite` in another terminal
  loremesh up --join CODE       start a node on the next machine"""


class Parser(argparse.ArgumentParser):
    """A parser with `--home` and `--json`. Commands use it too, so those work in any position."""

    def __init__(self, prog: str, description: str | None = None, **options: object) -> None:
        options["formatter_class"] = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, description=description, **options)  # type: ignore[arg-type]
        unset = argparse.SUPPRESS
        self.add_argument("--home", metavar="DIR", default=unset, help="default: ~/.loremesh")
        self.add_argument("--json", action="store_true", default=unset, help="print one object")

    def print_help(self, file: object = None) -> None:
        say(self.format_help().rstrip())

    def error(self, message: str) -> NoReturn:
        # argparse would exit with 2, which here means a score below 50.
        raise LoremeshError(f"{self.prog}: {message}\nSee: {self.prog} --help")


def describe(parser: argparse.ArgumentParser, command: str) -> None:
    """Give a parser the command's help text, its arguments and its `run`."""
    module = import_module(f"node.cli.commands.{command}")
    parser.description = module.__doc__
    parser.set_defaults(run=module.run)
    if hasattr(module, "add_arguments"):
        module.add_arguments(parser)


def summary(command: str) -> str:
    """Read a command's first line of help without importing it, as some are slow to load."""
    return COMMANDS[command].read_text("utf-8").partition("\n")[0].strip('"')


def dispatch(words: Sequence[str] | None) -> int:
    top = Parser("loremesh", add_help=False, usage="loremesh [--home DIR] COMMAND ...")
    top.add_argument("-h", "--help", action="store_true", help="show this help")
    top.add_argument("--version", action="store_true", help="show the version")
    top.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    args = top.parse_args(words, argparse.Namespace(home=None, json=False))
    if args.words[:1] == ["help"]:
        return dispatch([*args.words[1:2], "--help"])
    if args.version:
        from importlib.metadata import version

        say(f"loremesh {version('loremesh')}")
        return 0
    if args.help or not args.words:
        rows = (f"  {name:<12}{summary(name)}" for name in COMMANDS)
        top.description = "\n".join([INTRODUCTION, "", "commands:", *rows])
        top.print_help()
        return 0 if args.help else COULD_NOT
    command, *rest = args.words
    if command not in COMMANDS:
        from node.spelling import nearest

        top.error(f"there is no command {command!r}.{nearest(command, COMMANDS)}")
    parser = Parser(f"loremesh {command}")
    describe(parser, command)
    args = parser.parse_args(rest, argparse.Namespace(home=args.home, json=args.json))
    home = Home(args.home)
    home.check_format()
    return int(args.run(home, args))


def main(words: Sequence[str] | None = None) -> int:
    if words is None and sys.getfilesystemencoding() != "utf-8":
        # Names in the vault are UTF-8 on every member, and Python fixes its encoding at start.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whatever started this
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return dispatch(words)
    except LoremeshError as error:
        warn(str(error), "red")
    except OSError as error:
        warn(explain(error), "red")
    except UnicodeEncodeError as error:
        warn(f"A name holds {error.object[error.start : error.end]}, which is not UTF-8.", "red")
    except KeyboardInterrupt:
        return 130
    return COULD_NOT
