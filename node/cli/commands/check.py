"""Check this node's workspace, any folder, or a peer against MEMORY_SPEC.

  loremesh check                        this node, with file, line and fix for each finding
  loremesh check --workspace DIR        any folder; needs no node and writes nothing
  loremesh check pi --output pi.json    ask a peer, and save the signed report
  loremesh check [NODE] --fix           make the safe repairs first
  loremesh check --unsafe-fixes --diff  preview the headings that would be added

Exit code: 0 fine, 1 warnings or a score of 50 to 99, 2 a score below 50, 3 could not check.
"""

import argparse
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from node.cli.output import say, say_json
from node.cli.workspace import add_workspace_option, chosen_workspace
from node.config import has_settings, load_config
from node.home import Home
from protocol.errors import LoremeshError

if TYPE_CHECKING:
    from protocol.evidence import Evidence


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("node", nargs="?", metavar="NODE", help="a member's name or id prefix")
    parser.add_argument("--all", action="store_true", help="check every member")
    add_workspace_option(parser)
    parser.add_argument("--output", metavar="FILE", help="save the signed report")
    for option, meaning in {
        "--fix": "make the safe repairs, which archive old daily files, then check",
        "--unsafe-fixes": "add missing headings to your files, after a backup",
        "--diff": "show what --unsafe-fixes would add, and change nothing",
        "--add-missing": "restore lost files from their backups, and start those that have none",
        "--accept-losses": "stop reporting the files that you meant to delete or empty",
    }.items():
        parser.add_argument(option, action="store_true", help=meaning)


def run(home: Home, args: argparse.Namespace) -> int:
    if args.node and args.all:
        raise LoremeshError("Give a NODE or --all, not both.")
    if args.node or args.all:
        if any(
            (args.workspace, args.unsafe_fixes, args.diff, args.add_missing, args.accept_losses)
        ):
            raise LoremeshError(
                "--workspace, --unsafe-fixes, --diff, --add-missing and --accept-losses work "
                "only on this machine, so they do not go with NODE or --all."
            )
        from node.cli import peer_check

        return peer_check.run(home, args)
    if args.diff and not args.unsafe_fixes:
        raise LoremeshError(
            "--diff previews --unsafe-fixes. Run: loremesh check --unsafe-fixes --diff"
        )
    return _check_here(home, args)


def _check_here(home: Home, args: argparse.Namespace) -> int:
    from node.cli.findings import say_findings, say_score
    from node.memory.check.observe import local_findings
    from node.memory.upkeep.inspection import inspect
    from protocol.scoring import exit_code, judge
    from protocol.versions import spell

    workspace = chosen_workspace(home, args)
    config = load_config(home) if has_settings(home) else None
    name = config.name if config else os.uname().nodename
    own = config is not None and config.workspace_in(home).resolve() == workspace.resolve()
    if args.output and not own:
        raise LoremeshError("--output saves a node's signed report, and this folder is no node's.")
    changes: dict[str, object] = {}
    if args.fix or args.unsafe_fixes or args.add_missing or args.accept_losses:
        from node.cli.fixes import fix_workspace

        changes = fix_workspace(home, workspace, name, args, own=own)
    survey = inspect(home, workspace)
    evidence = survey.evidence()
    verdict = judge(evidence)
    findings = local_findings(survey, verdict)
    subject = name if own else os.fsencode(workspace).decode(errors="replace")
    adopted = own or not _lacks_all_that_adoption_adds(evidence)
    if args.output:
        from node.cli import peer_check

        peer_check.save_own_report(home, evidence, Path(args.output))
    if args.json:
        summary = {
            "subject": subject,
            "checker": name,
            "spec_version": spell(evidence.spec_version),
        }
        summary_scores = {"score": verdict.score, "phases": verdict.phases, "adopted": adopted}
        say_json({**summary, **summary_scores, "findings": findings, **changes})
    elif not adopted and not args.diff:
        empty = evidence.files.no_workspace
        absent = [found for found in findings if found.cause == "is missing" or empty]
        say_findings([found for found in findings if found not in absent])
        say_score(subject, verdict, "not adopted yet")
        say(f"It lacks {'every file' if empty else ', '.join(found.file for found in absent)}.")
        command = f"loremesh init --workspace {shlex.quote(subject)}"
        say(f"Add them, with no change to what is there: {command}")
    elif not args.diff:
        say_findings(findings)
        say_score(subject, verdict)
        if not own and any("loremesh" in found.fix for found in findings):
            say(f"Add to the commands above: --workspace {shlex.quote(subject)}", "dim")
    return exit_code(verdict)


def _lacks_all_that_adoption_adds(evidence: "Evidence") -> bool:
    parts = (evidence.principles, evidence.lessons, evidence.checkpoint_script)
    return all(
        part.missing for part in (*parts, evidence.maintenance_script, evidence.recap_script)
    )
