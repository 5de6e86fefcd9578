"""Keep the vault's history pushed to a git remote.

It uses your own git credentials, and forces only with --rewrite. A plain `git clone` of the remote
is the vault. The remote can read every note, so keep it private.

  loremesh mirror git@github.com:you/lore.git    start, with an empty repository
  loremesh mirror                                show how it is going
  loremesh mirror --now
  loremesh mirror --rewrite                      after `loremesh erase`
  loremesh mirror --off
"""

import os
import re
import time
from argparse import ArgumentParser, Namespace
from typing import Any

from msgspec.structs import replace

from node.cli.output import ago, conclude, say, say_table, warn
from node.cli.settings import agrees
from node.client import NotRunningError, call
from node.config import load_config, save_config
from node.home import Home
from protocol.errors import LoremeshError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("url", metavar="URL", nargs="?", type=_absolute, help="anything that `git clone` takes")
    add("--now", action="store_true", help="push without waiting, refused files too")
    add("--off", action="store_true", help="stop pushing; the remote keeps what it has")
    add("--rewrite", action="store_true", help="replace the remote's history, less what was erased")
    parser.add_argument("--yes", action="store_true", help="rewrite without asking")


def run(home: Home, args: Namespace) -> int:
    if args.off:
        mirror = _turn_off(home)
    elif args.rewrite:
        mirror = _rewrite(home, is_agreed=args.yes)
    elif args.now or args.url is not None:
        warn("Pushing...", "dim")
        mirror = call(home, "mirror", url=args.url)
    else:
        mirror = call(home, "status")["mirror"]
    conclude(args.json, mirror, _describe(mirror))
    if mirror["needs_rewrite"] and not args.json:
        say("Its history may still hold what was erased. Run: loremesh mirror --rewrite", "yellow")
    if mirror["left_out"] and not args.json:
        say("These files are left out. To offer them again: loremesh mirror --now", "yellow")
        rows = [(file["path"], file["size"], file["reason"]) for file in mirror["left_out"]]
        say_table(("PATH", "BYTES", "WHY"), rows)
    return 1 if mirror["state"] in ("failing", "behind") or mirror["needs_rewrite"] else 0


def _absolute(url: str) -> str:
    """Make a path absolute. To git, whatever has no colon before its first slash is one."""
    is_path = url and not re.match(r"[^/]*:", url)
    return os.path.abspath(os.path.expanduser(url)) if is_path else url


def _rewrite(home: Home, *, is_agreed: bool) -> Any:
    if not is_agreed:
        warn(
            "This replaces the mirror's history by force, and deletes its nodes/* branches.\n"
            "Old versions that only the mirror has, such as pruned attachments, are lost."
        )
        if not agrees("Rewrite it?"):
            raise LoremeshError(
                "Nothing was changed. To rewrite it: loremesh mirror --rewrite --yes"
            )
    warn("Pushing...", "dim")
    mirror = call(home, "mirror", rewrite=True)
    warn("Rewritten. Clones, your own branches and tags, and the host may still keep old commits.")
    return mirror


def _turn_off(home: Home) -> Any:
    try:
        return call(home, "mirror", off=True)
    except NotRunningError:
        if (config := load_config(home)).mirror:
            save_config(home, replace(config, mirror=None))
        nothing = dict.fromkeys(("url", "branch", "checked", "trouble"))
        return {**nothing, "state": "off", "left_out": [], "needs_rewrite": False}


def _describe(mirror: dict[str, Any]) -> str:
    url, branch = mirror["url"], mirror["branch"]
    when = f" Last up to date {ago(time.time() - mirror['checked'])}." if mirror["checked"] else ""
    match mirror["state"]:
        case "off":
            return "There is no mirror. Set one: loremesh mirror URL"
        case "pending":
            return f"Mirroring to {url}. A push is due.{when}"
        case "failing":
            step = f"It is tried again by itself.{when} To try now: loremesh mirror --now"
            return f"Cannot mirror to {url}: {mirror['trouble']}\n{step}"
        case "behind":
            safe = f" This node's edits are on its branch {branch}." if branch else ""
            return (
                f"{url} has edits that have not reached this node, so its default branch is left "
                f"alone until this node syncs with the member that pushed them.{safe}"
            )
    state = f"Its branch {branch} is up to date." if branch else "The vault has no history yet."
    return f"Mirroring to {url}. {state}"
