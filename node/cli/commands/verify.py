"""Check a saved report's signatures and score.

loremesh check pi --output pi.json
loremesh verify pi.json
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from node.api.report_view import summary_of
from node.cli.output import conclude, local_time, warn
from node.home import Home
from node.mesh.trust.members import load_roster
from protocol import limits
from protocol.errors import LoremeshError, PeerError
from protocol.reports import open_report
from protocol.signing import Signed


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path)


def run(home: Home, args: Namespace) -> int:
    with args.file.open("rb") as file:
        text = file.read(limits.BACKLOG_BYTES).decode("utf-8-sig", "replace")
    try:
        saved = msgspec.json.decode(text, type=Signed | list[Signed])
        reports = [
            open_report(signed) for signed in (saved if isinstance(saved, list) else [saved])
        ]
        if not reports:
            raise PeerError("it is empty")
    except (msgspec.DecodeError, PeerError, RecursionError) as error:
        raise LoremeshError(f"{args.file} is not a valid report: {error}.") from None
    known = load_roster(home).known if home.roster.exists() else {}
    results, lines = [], []
    for opened in reports:
        report, strangers = opened.report, {opened.subject_id, opened.checker_id} - known.keys()
        results.append({"valid": True, "from_this_mesh": not strangers, **summary_of(opened)})
        lines.append(
            f"Valid: {report.subject} ({opened.subject_id[:8]}) scored {report.verdict.score} on "
            f"{local_time(report.time)}, checked by {report.checker} ({opened.checker_id[:8]})."
        )
        if strangers:
            warn("This node's mesh does not know the signer: trust the ids, not the names.")
    result = {"valid": True, "reports": results} if isinstance(saved, list) else results[0]
    return conclude(args.json, result, "\n".join(lines))
