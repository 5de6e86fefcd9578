"""List the notes where concurrent edits clashed, and who wrote what.

loremesh conflicts
loremesh conflicts plans/launch.md
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from node.cli.output import Colour, conclude, local_time, say
from node.client import call
from node.home import Home

_KINDS = {
    "overlap": "the same lines were changed; the last write won",
    "both-created": "it was created on more than one node",
    "edit-delete": "it was edited and deleted; the edit stayed",
    "path": "its name clashes, or it was renamed twice; nothing was overwritten",
    "join": "a joining node had another version; the mesh's stayed",
    "stale-save": "it was saved without lines that had just arrived from another node",
}
_DIFF_COLOURS: dict[str, Colour] = {"-": "red", "+": "green"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?")


def run(home: Home, args: Namespace) -> int:
    result = call(home, "conflicts", path=args.path)
    if args.json or not result["conflicts"]:
        return conclude(args.json, result, "No conflicts.")
    for conflict in result["conflicts"]:
        say(f"{conflict['path']}: {conflict['kind']} ({_KINDS[conflict['kind']]})", "bold")
        for version in conflict["versions"]:
            _say_version(version, conflict["path"])
        say()
    say("Lines with - are in that version only; lines with + are in the note now.", "dim")
    say("Settle one: loremesh resolve PATH [--keep NODE|both]")
    return 0


def _say_version(version: dict[str, Any], path: str) -> None:
    remarks = []
    if version["deleted"]:
        remarks.append("deleted it")
    if version["stands"]:
        remarks.append("in the vault now")
    if version["path"] != path:
        remarks.append(f"as {version['path']}")
    who = (version["node"], local_time(version["time"]), version["commit"][:10])
    say("  " + "  ".join([*who, *remarks]))
    if not version["deleted"]:
        for line in (version["diff"] or "").splitlines():
            say(f"    {line}", _DIFF_COLOURS.get(line[:1], "dim"))
