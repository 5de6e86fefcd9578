"""Run any of the agent's tools, or list them.

loremesh tool
loremesh tool memory_read MEMORY.md
loremesh tool lore_write projects/plan.md - < plan.md
loremesh tool record_lesson --help
echo '{"file": "MEMORY.md"}' | loremesh tool --stdin memory_read
"""

import argparse

import msgspec

from node.cli.caller import add_caller_options, caller_of
from node.cli.main import Parser
from node.cli.output import say_json, say_table
from node.cli.twins import add_tool_arguments, report, run_tool, standard_input
from node.home import Home
from node.memory.tools.toolbox import Toolbox
from node.memory.workspace.tool_table import TOOLS
from node.spelling import nearest
from protocol.errors import LoremeshError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_caller_options(parser)
    parser.add_argument("--stdin", action="store_true", help="read the arguments as JSON")
    parser.add_argument("name", metavar="TOOL", nargs="?")
    parser.add_argument("words", metavar="...", nargs=argparse.REMAINDER)


def run(home: Home, args: argparse.Namespace) -> int:
    if not args.name:
        if args.json:
            say_json({"tools": [{"name": n, "profile": t.profile} for n, t in TOOLS.items()]})
        else:
            rows = [(name, t.profile, t.summary.partition(". ")[0]) for name, t in TOOLS.items()]
            say_table(("TOOL", "PROFILE", "USE"), rows)
        return 0
    name = args.name.replace("-", "_")
    if name not in TOOLS:
        raise LoremeshError(f"There is no tool {name!r}.{nearest(name, TOOLS)}")
    caller = caller_of(args)
    if args.stdin:
        return report(Toolbox(home, args.agent or "cli", caller).call(name, _arguments()), args)
    parser = Parser(f"loremesh tool {name}", TOOLS[name].summary)
    add_tool_arguments(parser, name)
    args = parser.parse_args(args.words, argparse.Namespace(home=home.path, json=args.json))
    home = Home(args.home)
    home.check_format()
    return run_tool(home, args, name, caller)


def _arguments() -> dict[str, object]:
    try:
        return msgspec.json.decode(standard_input(), type=dict[str, object])
    except msgspec.DecodeError as error:
        raise LoremeshError(f"The arguments are not a JSON object: {error}") from None
