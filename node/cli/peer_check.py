"""`check NODE` and `check --all`, which go through the running node."""

import os
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec

from node.cli.findings import say_verdict
from node.cli.main import COULD_NOT
from node.cli.output import say, say_json, warn
from node.client import call
from node.config import load_config
from node.home import Home
from protocol.errors import LoremeshError
from protocol.evidence import Evidence
from protocol.scoring import Verdict, exit_code


def run(home: Home, args: Namespace) -> int:
    if args.all:
        status = call(home, "status")
        members = [row["id"] for row in (status["node"], *status["peers"])]
        # In the command's own process, so that a slow member does not hold up the others.
        with ThreadPoolExecutor(16) as threads:
            outcomes = list(threads.map(lambda member: _try(home, member, args.fix), members))
    else:
        outcomes = [call(home, "check", member=args.node, fix=args.fix)]
    failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
    results = [outcome for outcome in outcomes if not isinstance(outcome, str)]
    signed = [result.pop("report") for result in results]
    verdicts = [msgspec.convert(report["body"]["verdict"], Verdict) for report in signed]
    if args.output:
        _save(signed if args.all else signed[0], args.output)
    if args.json:
        say_json({"reports": results, "failures": failures} if args.all else results[0])
    else:
        for result, verdict in zip(results, verdicts, strict=True):
            for kind in result["repaired"]:
                say(f"Repaired on {result['subject']}: {kind}")
            for kind, cause in result["failed"].items():
                say(f"Could not repair on {result['subject']}: {kind}: {cause}", "red")
            say_verdict(result["subject"], verdict)
            say(
                f"Evidence signed by {result['subject']}, report signed by {result['checker']}.",
                "dim",
            )
    for failure in failures:
        warn(failure, "red")
    return COULD_NOT if failures else max(map(exit_code, verdicts))


def _try(home: Home, member: str, fix: bool) -> Any:
    """Check a member. Return the result, or the text of the failure."""
    try:
        return call(home, "check", member=member, fix=fix)
    except LoremeshError as error:
        return str(error)


def save_own_report(home: Home, evidence: Evidence, path: Path | str) -> None:
    from node.mesh.trust.tls import load_identity
    from protocol.reports import state, write_report

    name, identity, nonce = load_config(home).name, load_identity(home), os.urandom(16).hex()
    statement = state(identity, evidence, identity.id, nonce)
    _save(write_report(identity, statement, nonce, (name, name), time.time(), 0).signed, path)


def _save(reports: object, path: Path | str) -> None:
    Path(path).write_bytes(msgspec.json.format(msgspec.json.encode(reports)) + b"\n")
