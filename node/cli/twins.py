"""Runs an agent's tool as a command: required arguments in order, the others as options."""

import argparse
import sys

from node.cli.output import say, say_json, warn
from node.home import Home
from node.memory.tools.call import Reply
from node.memory.tools.fits import Caller
from node.memory.tools.toolbox import Toolbox, parameters_of
from protocol.errors import LoremeshError
from protocol.workspace_limits import TOOL_FILE_BYTES

_ALSO_IN_ORDER = {("lore_read", "path")}


def add_tool_arguments(parser: argparse.ArgumentParser, name: str) -> None:
    for field in parameters_of(name):
        about = ": ".join(filter(None, (field.description, ", ".join(field.choices))))
        option = "--" + field.name.replace("_", "-")
        if field.required or (name, field.name) in _ALSO_IN_ORDER:
            count = "+" if field.name == "query" else None if field.required else "?"
            parser.add_argument(field.name, help=about, nargs=count)
        elif field.kind is bool:
            parser.add_argument(option, help=about, action="store_true")
        elif field.kind is tuple:
            parser.add_argument(option, help=about, action="extend", nargs="+")
        else:
            parser.add_argument(option, help=about)


def run_tool(home: Home, args: argparse.Namespace, name: str, caller: Caller | None = None) -> int:
    arguments = {field.name: getattr(args, field.name) for field in parameters_of(name)}
    if "query" in arguments:
        arguments["query"] = " ".join(arguments["query"])
    if arguments.get("content") == "-":
        arguments["content"] = standard_input()
    return report(Toolbox(home, "cli", caller).call(name, arguments), args)


def report(reply: Reply, args: argparse.Namespace) -> int:
    """Print a reply and its warnings, and give the exit code."""
    if args.json:
        say_json(reply.record())
    else:
        say(reply.text.removesuffix("\n"))
    for warning in reply.warnings:
        warn(warning)
    return 1 if reply.warnings else 0


def standard_input() -> str:
    data = sys.stdin.buffer.read(TOOL_FILE_BYTES + 1)
    if len(data) > TOOL_FILE_BYTES:
        raise LoremeshError("The text is larger than 1 MiB. Nothing was written.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise LoremeshError("The text is not UTF-8. Nothing was written.") from None
