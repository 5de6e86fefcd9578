"""Erase past versions on every member, for good.

First take the text out of the notes. Then give it on standard input, so that it stays out
of your shell's history. Every past version that holds it goes, whole. Change a password
or key anyway: it has been on other machines.

  loremesh erase --text --dry-run    says what would go
  loremesh erase --text < secret.txt --yes
  loremesh erase journal/2025        every past version of a note or folder
"""

import getpass
import sys
from argparse import ArgumentParser, Namespace
from base64 import b64encode
from typing import Any

from node.cli.output import conclude, plural
from node.cli.settings import require_consent
from node.client import call
from node.home import Home
from protocol import limits
from protocol.errors import LoremeshError

_PATHS_SHOWN = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?")
    parser.add_argument("--text", action="store_true", help="read the text from standard input")
    parser.add_argument("--dry-run", action="store_true", help="only say what would go")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(home: Home, args: Namespace) -> int:
    if args.text == (args.path is not None):
        raise LoremeshError("Give a path, or --text with the text on standard input.")
    what = {"text": b64encode(_read_text()).decode()} if args.text else {"path": args.path}
    if args.dry_run or not args.yes:
        result = call(home, "erase", **what, dry_run=True)
        if args.dry_run or not (result["versions"] or result["copies"]):
            return _conclude(args, result)
        require_consent(f"{_describe(result)}\nIt cannot be undone.", as_json=args.json)
    result = call(home, "erase", **what)
    return _conclude(args, result)


def _conclude(args: Namespace, result: dict[str, Any]) -> int:
    """Exit with 1 if nothing was found, but versions that this node lacks may hold the text."""
    conclude(args.json, result, _describe(result))
    return 1 if result["unsearched"] and not result["versions"] else 0


def _read_text() -> bytes:
    if sys.stdin.isatty():
        return getpass.getpass("The text to erase (not shown): ").encode().strip()
    text = sys.stdin.buffer.read(2 * limits.ERASED_BYTES).removeprefix(b"\xef\xbb\xbf").strip()
    return text[: limits.ERASED_BYTES + 1]  # enough to be refused for its length


def _describe(result: dict[str, Any]) -> str:
    versions, paths = plural(result["versions"], "version"), list(result["paths"].items())
    if not paths:
        ending = "" if result["copies"] else ", so there is nothing to erase"
        lines = [f"This node has no such version{ending}."]
    elif result["dry_run"]:
        lines = [f"This would erase {versions} on every member:"]
    else:
        lines = [f"Erased {versions}:"]
    lines += [f"  {path} ({count})" for path, count in paths[:_PATHS_SHOWN]]
    lines += [f"  and {len(paths) - _PATHS_SHOWN} more"] if paths[_PATHS_SHOWN:] else []
    if not paths and (count := result["unsearched"]):
        lines.append(f"It lacks {plural(count, 'version')}. Run this on a member that has them.")
    if copies := result["copies"]:
        more = f" and {len(copies) - _PATHS_SHOWN} more" if copies[_PATHS_SHOWN:] else ""
        goes = "would go" if result["dry_run"] else "goes"
        lines.append(
            f"In this node's home, it {goes} from {', '.join(copies[:_PATHS_SHOWN])}{more}"
        )
    if held := result["held"]:
        lines.append(
            f"These files have the text, do not sync and are not changed: {', '.join(held)}"
        )
    if result["commit"]:
        if waiting := result["yet_to_erase"]:
            lines.append(f"Yet to erase: {', '.join(waiting)}. See: loremesh status")
        lines.append("Your own backups keep what they had, and a mirror until `mirror --rewrite`.")
        lines.append("If it was a password or a key, change it anyway.")
    return "\n".join(lines)
