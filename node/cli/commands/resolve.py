"""Clear a note's conflict on every node. Only the lines that clashed can change.

loremesh resolve plan.md                     accept the note as it stands
loremesh resolve plan.md --keep pi           take pi's side of each clash
loremesh resolve plan.md --keep both         keep both texts of each clash
loremesh resolve plan.md --keep pi --whole   take pi's version of the whole note
"""

from argparse import ArgumentParser, Namespace

from node.cli.history import path_of, say_difference, say_steps, short
from node.cli.output import conclude, say
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH")
    parser.add_argument("--keep", metavar="NODE|COMMIT|both")
    parser.add_argument("--whole", action="store_true", help="also drop what merged or came since")
    parser.add_argument("--dry-run", action="store_true", help="only show what would change")


def run(home: Home, args: Namespace) -> int:
    operation = "review" if args.dry_run else "resolve"
    result = call(home, operation, path=args.path, keep=args.keep, whole=args.whole)
    if args.json:
        return conclude(args.json, result, "")
    if not args.dry_run:
        say(f"Resolved {result['resolved']}." + ("" if result["steps"] else " No file changed."))
        for step in (step for step in result["steps"] if step["action"] == "delete"):
            say(f"Deleted {path_of(step)}.")
        if result["steps"]:
            say(f"To take this back: loremesh undo {short(result['commit'])}", "dim")
    elif result["steps"]:
        say_steps(result["steps"])
        say_difference(result["result"])
    else:
        say("No file would change.")
    return 0
