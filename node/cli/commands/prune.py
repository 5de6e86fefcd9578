"""Free this node's copies of old attachments.

It drops the large files, over 128 KiB, that were replaced or deleted before WHEN. Current
ones and those in a conflict stay, and other members keep theirs. `show` and `restore` fetch
a pruned version from a member that has it.

  loremesh prune --older-than 90d --dry-run
  loremesh prune --older-than 2026-01-01 --yes
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from node.cli.output import conclude, plural, size_of
from node.cli.settings import require_consent
from node.client import call
from node.home import Home

_PATHS_SHOWN = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--older-than", metavar="WHEN", required=True, help="90d, 2026-01-01")
    parser.add_argument("--dry-run", action="store_true", help="only say what would go")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(home: Home, args: Namespace) -> int:
    result = call(home, "prune", older_than=args.older_than, dry_run=True)
    if not args.dry_run and (result["versions"] or result["bytes"]):
        if not args.yes:
            warning = "A version that no other member has is then gone for good."
            require_consent(f"{_describe(result)}\n{warning}", as_json=args.json)
        result = call(home, "prune", older_than=args.older_than)
    return conclude(args.json, result, _describe(result))


def _describe(result: dict[str, Any]) -> str:
    versions, freed = plural(result["versions"], "version"), size_of(result["bytes"])
    paths = list(result["paths"].items())
    lines = [f"  {path} ({count})" for path, count in paths[:_PATHS_SHOWN]]
    lines += [f"  and {len(paths) - _PATHS_SHOWN} more"] if paths[_PATHS_SHOWN:] else []
    if not result["versions"] and not result["bytes"]:
        lines = ["Nothing to prune."]
    elif result["dry_run"]:
        lines.insert(0, f"This would prune {versions} and free about {freed}.")
    else:
        lines = [f"Pruned {versions} and freed about {freed}."]
    if kept := result["kept_for_merges"]:
        lines.append(f"Kept {plural(kept, 'old version')}, as a member may still need to merge.")
    return "\n".join(lines)
