"""Show this node, its members and whatever needs attention.

loremesh status
loremesh status --json
"""

import time
from argparse import Namespace
from typing import Any

from node.cli.output import ago, plural, say, say_json, say_table, size_of
from node.cli.progress import describe_progress
from node.client import call
from node.home import Home


def run(home: Home, args: Namespace) -> int:
    status = call(home, "status")
    if args.json:
        say_json(status)
        return 0
    own, vault = status["node"], status["vault"]
    rows = [_row(own, "this node"), *(_row(peer, _contact(peer)) for peer in status["peers"])]
    say_table(("NODE", "ID", "STATE", "SCORE", "SPEC", "RELEASE", "CONTACT"), rows)
    about_vault = f"{vault['path']}, {plural(vault['files'], 'file')}"
    if progress := describe_progress(status):
        about_vault += f"; {progress}"
    say(f"\nVault      {about_vault}")
    say(f"History    {plural(vault['commits'], 'commit')}, {size_of(vault['history_bytes'])}")
    maintained = own["last_maintenance"]
    when = f"maintained {ago(time.time() - maintained)}" if maintained else "not maintained yet"
    say(f"Workspace  {own['workspace']}, {when}")
    if not status["peers"] and not status["attention"] and own["role"] == "writer":
        say("\nNo other members yet. Add a machine: loremesh invite")
    for note in status["attention"]:
        say(f"\n! {note}", "yellow")
    return 0


def _row(row: dict[str, Any], contact: str) -> list[object]:
    score = "-" if row["score"] is None else str(row["score"])
    if row["state"] == "offline" and row["report_age"] is not None:
        score += f" ({ago(row['report_age'])})"
    state = "paused" if row["paused"] and row["state"] in ("ok", "connected") else row["state"]
    if row["role"] == "read-only":
        state += ", read-only"
    versions = (row[name] or "-" for name in ("spec_version", "release"))
    return [row["name"], row["id"][:8], state, score, *versions, contact]


def _contact(peer: dict[str, Any]) -> str:
    if peer["relayed_by"]:
        return f"syncs through {peer['relayed_by']}"
    last = peer["last_contact"]
    return peer["address"] or (ago(time.time() - last) if last else "never")
