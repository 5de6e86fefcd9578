"""List what is not syncing, and why.

Each file and each group has an id, which stands for those very files and bytes.

  loremesh held
  loremesh held --undo 3f9c2ab41d07    put them back as the mesh has them
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from node.cli.output import conclude, plural, say, say_table
from node.client import call
from node.home import Home

_ASIDE = "(Any text that history lacks is moved to .loremesh/replaced in the vault.)"
_ACTS = {"old-copy": "replaced by old copies", "removed": "removed while held"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--undo", metavar="ID", help="undo the changes that were listed with ID")


def run(home: Home, args: Namespace) -> int:
    if args.undo is not None:
        result = call(home, "undo_held", shown=args.undo)
        return conclude(args.json, result, f"Put back {plural(len(result['undone']), 'file')}.")
    result = call(home, "held")
    if args.json or not (holds := result["held"]):
        return conclude(args.json, result, "Nothing is held.")
    say_table(("PATH", "ID", "REASON"), [(h["path"], h["id"], h["reason"]) for h in holds])
    if result["groups"]:
        _say_accidents(result["groups"])
    if any(hold["kind"] == "read-only" for hold in holds):
        say("\nThose stay as they are, and get no edits from other members meanwhile.")
        say(f"To take the mesh's version again: loremesh restore [PATH]\n{_ASIDE}")
    if private := [hold for hold in holds if hold["kind"] in ("private", "late")]:
        say("\nTo share one as it was when listed, for good: loremesh release --shown ID")
    if any(hold["shared"] for hold in private):
        say(f"To go back to the version that the others have: loremesh held --undo ID\n{_ASIDE}")
    return 0


def _say_accidents(groups: list[dict[str, Any]]) -> None:
    def row(group: dict[str, Any]) -> tuple[str, str, str]:
        act = _ACTS.get(group["kind"], "deleted" if group["deleted"] else "rewritten")
        return f"{group['folder'] or '.'}/", group["id"], f"{plural(group['files'], 'file')} {act}"

    say()
    say_table(("FOLDER", "ID", "CHANGE"), list(map(row, groups)))
    say("\nBring one group back: loremesh held --undo ID")
    say(f"Or all of them: loremesh restore\n{_ASIDE}")
    say("Or do the same on every node: loremesh release --shown ID")
