"""What the history commands share: reaching history, and printing what changed."""

import time
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgspec

from node.cli.output import Colour, conclude, plural, say
from node.cli.progress import showing_progress
from node.client import NotRunningError, call
from node.home import Home
from protocol.errors import LoremeshError

if TYPE_CHECKING:
    from node.api.reading import Reading

COLOURS: dict[str, Colour] = {"-": "red", "+": "green", "@": "dim"}
_VERBS = {"create": "bring back", "change": "change", "rename": "rename", "delete": "delete"}
_TRIES, _PAUSE_SECONDS = 50, 0.1


def read(home: Home, operation: str, **arguments: object) -> Any:
    """Ask the node or, if it is stopped, read its history here."""
    return either(
        home,
        lambda: call(home, operation, **arguments),
        lambda reading: msgspec.to_builtins(getattr(reading, operation)(**arguments)),
    )


def either(home: Home, running: Callable[[], Any], stopped: Callable[["Reading"], Any]) -> Any:
    """A node that is starting is neither, for a moment."""
    for _ in range(_TRIES):
        try:
            return running()
        except NotRunningError:
            from node.api.reading import while_stopped
            from vault.vault import IndexInUseError
        try:
            with while_stopped(home) as reading:
                return stopped(reading)
        except IndexInUseError:
            time.sleep(_PAUSE_SECONDS)
    raise LoremeshError("The node is still starting. Try again in a moment.")


def short(commit: str) -> str:
    """A commit, or the several that name a merged text."""
    return "+".join(each[:10] for each in commit.split("+"))


def path_of(change: dict[str, Any]) -> str:
    source = change.get("renamed_from")
    return f"{source} to {change['path']}" if source else str(change["path"])


def say_difference(change: dict[str, Any]) -> None:
    for line in change["diff"].split("\n") if change["diff"] else ():
        say(line, COLOURS.get(line[:1]))
    if change["diff"] is None:
        sizes = (change["old_size"], change["size"])
        old, new = ("nothing" if size is None else plural(size, "byte") for size in sizes)
        say(change.get("absence") or f"It is large or not text: {old} before, {new} after.", "dim")


def say_steps(steps: list[dict[str, Any]]) -> None:
    for step in steps:
        say(f"Would {_VERBS[step['action']]} {path_of(step)}")


def go_back(
    home: Home, args: Namespace, operation: str, arguments: dict[str, str], unchanged: str
) -> int:
    """Do a restore or an undo and say what it did, or `unchanged` if that is nothing."""
    with showing_progress(home):
        result = call(home, operation, dry_run=args.dry_run, **arguments)
    if args.json:
        return conclude(args.json, result, "")
    paths, steps = result["restored"], result["steps"]
    deleted = [step["path"] for step in steps if step["action"] == "delete"]
    kept = [step["path"] for step in steps if step["action"] != "delete"] if steps else paths
    if args.dry_run:
        say_steps(steps)
    else:
        for verb, some in (("Restored", kept), ("Deleted", deleted)):
            if some:
                say(f"{verb} {some[0] if len(some) == 1 else plural(len(some), 'file')}.")
    if not paths and not result["left"]:
        say(unchanged)
    for path in result["left"]:
        say(f"{path} has changed since, so it stays as it is. See: loremesh log", "yellow")
    if result["commit"]:
        say(f"To take this back: loremesh undo {short(result['commit'])}", "dim")
    return 0
