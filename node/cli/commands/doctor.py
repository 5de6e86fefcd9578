"""Find out why this node is not working, and what to do.

Exit 0 if all is well, 1 if it found a problem, 3 if the node is not running.

  loremesh doctor
  loremesh doctor --json
"""

from argparse import Namespace

from node.cli.main import COULD_NOT
from node.cli.output import Colour, plural, say, say_json
from node.config import load_config
from node.doctor.examine import examine
from node.home import Home

_COLOURS: dict[str, Colour | None] = {"ok": None, "note": "yellow", "problem": "red"}


def run(home: Home, args: Namespace) -> int:
    results = []
    for result in examine(home, load_config(home)):
        results.append(result)
        if not args.json:
            say(f"{result.state:<9}{result.check:<11}{result.text}", _COLOURS[result.state])
            if result.fix:
                say(f"{'':<20}{result.fix}")
    problems = [result.check for result in results if result.state == "problem"]
    if args.json:
        say_json({"healthy": not problems, "checks": results})
    else:
        say(f"\nFound {plural(len(problems), 'problem')}." if problems else "\nAll is well.")
    if "node" in problems:
        return COULD_NOT
    return 1 if problems else 0
