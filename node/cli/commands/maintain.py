"""Back up, repair and check the workspace, as bin/memory-maintenance does.

A running node does this every 30 minutes. The results go to .tmp/maintenance-results.
Exit code: 0 healthy, 1 warnings or a score of 50 to 99, 2 a score below 50.

  loremesh maintain --force --verbose
"""

import argparse
import time

from node.cli.findings import say_findings, say_score
from node.cli.output import say, say_json
from node.cli.workspace import add_workspace_option, chosen_workspace
from node.home import Home
from node.memory.check.observe import local_findings
from node.memory.upkeep.checkpoint import MAINTENANCE_SECONDS
from node.memory.upkeep.inspection import inspect
from node.memory.upkeep.maintain import Maintained, last_maintenance, maintain
from node.memory.workspace.layout import RESULTS
from protocol.scoring import exit_code, judge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_workspace_option(parser)
    parser.add_argument("--force", action="store_true", help="even if it ran within 30 minutes")
    parser.add_argument("--verbose", action="store_true", help="print each repair and finding")


def run(home: Home, args: argparse.Namespace) -> int:
    workspace = chosen_workspace(home, args)
    last = last_maintenance(workspace)
    if ran := args.force or last is None or abs(time.time() - last) >= MAINTENANCE_SECONDS:
        done = maintain(home, workspace)
    else:
        survey = inspect(home, workspace)
        done = Maintained(judge(survey.evidence()), local_findings(survey), [], [], [])
    if args.json:
        names = ("findings", "repaired", "failures", "notices")
        fields = {name: getattr(done, name) for name in names}
        say_json({"ran": ran, "score": done.verdict.score, **fields})
    else:
        if not ran:
            say("Maintenance ran within 30 minutes, so this is only a check. --force runs it.")
        if args.verbose:
            for line in (*(f"REPAIRED: {kind}" for kind in done.repaired), *done.notices):
                say(line)
            say_findings(done.findings)
        elif done.findings and ran:
            say(f"The findings are in {RESULTS}.")
        say_score("The workspace", done.verdict)
    return max(exit_code(done.verdict), 1 if done.failures else 0)
