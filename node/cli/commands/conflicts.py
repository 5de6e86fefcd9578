"""List the notes where concurrent edits clashed, and who wrote what.

loremesh conflicts
loremesh conflicts plans/launch.md
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from node.cli.history import COLOURS, read, short
from node.cli.output import conclude, local_time, plural, say
from node.home import Home

_KINDS = {
    "overlap": "the same lines were changed; the last write won",
    "both-created": "it was created on more than one node",
    "edit-delete": "it was edited and deleted; the edit stayed",
    "path": "its name clashes, or it was renamed twice; nothing was overwritten",
    "join": "a joining node had another version; the mesh's stayed",
    "stale-save": "it was saved without lines that had just arrived from another node",
    "lost": "no member has the bytes of a version, so the one before it stands",
}
_PARTS = ("lines", "key")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?")


def run(home: Home, args: Namespace) -> int:
    result = read(home, "conflicts", path=args.path)
    if args.json or not result["conflicts"]:
        return conclude(args.json, result, "No conflicts.")
    for path, conflicts in groupby(result["conflicts"], lambda conflict: conflict["path"]):
        _say_note(path, list(conflicts))
        say()
    say("Lines with + are in the note now; lines with - are not.", "dim")
    say("Settle one: loremesh resolve PATH [--keep NODE|both] [--dry-run]")
    return 0


def _say_note(path: str, conflicts: list[dict[str, Any]]) -> None:
    """Print a note's conflicts together, as two of them may share one clash."""
    for kind in dict.fromkeys(conflict["kind"] for conflict in conflicts):
        say(f"{path}: {kind} ({_KINDS[kind]})", "bold")
    clashes = _once(clash for each in conflicts for clash in each["clashes"] or ())
    for clash in (by_line := [clash for clash in clashes if clash["scope"] in _PARTS]):
        _say_clash(clash)
    if not by_line or len(by_line) < len(clashes):
        for version in _once(version for each in conflicts for version in each["versions"]):
            _say_version(version, path)


def _once(entries: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return list({repr(entry): entry for entry in entries}.values())


def _say_clash(clash: dict[str, Any]) -> None:
    say(f"  At {'.'.join(clash['key'])}:" if clash["key"] else f"  At line {clash['line']}:")
    for side in clash["sides"]:
        stands = side is clash["sides"][-1]
        say(f"    {_who(side)}" + ("" if side["lines"] else "  has no lines here"))
        for line in side["lines"]:
            say(f"      {'+' if stands else '-'}{line}", "green" if stands else "red")


def _who(version: dict[str, Any]) -> str:
    return f"{version['node']}  {local_time(version['time'])}  {short(version['commit'])}"


def _say_version(version: dict[str, Any], path: str) -> None:
    remarks = ["deleted it" if version["deleted"] else plural(version["size"], "byte")]
    if version["stands"]:
        remarks.append("in the vault now")
    if version["path"] != path:
        remarks.append(f"as {version['path']}")
    say("  " + "  ".join([_who(version), *remarks]))
    if not version["deleted"]:
        for line in (version["diff"] or "").splitlines():
            say(f"    {line}", COLOURS.get(line[:1], "dim"))
