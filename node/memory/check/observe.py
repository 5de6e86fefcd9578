"""Looking at a workspace. The evidence may go to peers; the findings here name files and stay."""

import time
from collections.abc import Mapping
from pathlib import Path

import msgspec

from node.memory.check import automation, dailies, knowledge, lost, pointers, sizes, tasks
from node.memory.check.survey import Survey
from node.memory.check.tally import Spot
from node.memory.workspace.layout import PRINCIPLES, SOUL, SPEC, is_gone
from protocol.evidence import Evidence
from protocol.formats.spec import declared_version
from protocol.rules import RULES
from protocol.rules.rule import Phase, Rule, Severity
from protocol.scoring import Verdict, judge
from protocol.versions import SPEC_VERSION, spell
from protocol.workspace_limits import FINDINGS_PER_RULE


class LocalFinding(msgspec.Struct, frozen=True):
    rule: str
    phase: Phase
    severity: Severity
    file: str
    line: int | None
    cause: str
    fix: str

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def survey_workspace(
    workspace: Path, now: float | None = None, replaced: Mapping[str, bytes | None] | None = None
) -> Survey:
    """Read the workspace, taking the `replaced` files as just written, or as deleted if None."""
    survey = Survey(workspace, time.time() if now is None else now, replaced or {})
    if is_gone(workspace):
        lost.survey_absence(survey)
    survey.data(SOUL, "soul")
    survey.data(PRINCIPLES, "principles")
    _survey_spec(survey)
    active = automation.survey_state(survey, tasks.survey_tasks(survey))
    automation.survey_maintenance(survey, active)
    knowledge.survey_lessons(survey)
    knowledge.survey_predictions(survey)
    knowledge.survey_errors(survey)
    automation.survey_scripts(survey)
    knowledge.survey_memory(survey, dailies.survey_dailies(survey))
    sizes.survey_sizes(survey)
    if replaced is None:  # it reads every note, and finds nothing that would stop a write
        pointers.survey_pointers(survey)
    return survey


def observe(workspace: Path, now: float | None = None) -> Evidence:
    return survey_workspace(workspace, now).evidence()


def local_findings(
    survey: Survey, verdict: Verdict | None = None, limit: int | None = FINDINGS_PER_RULE
) -> list[LocalFinding]:
    """Where and why each rule is broken, the gravest first."""
    findings = []
    for found in (verdict or judge(survey.evidence())).findings:
        rule = RULES[found.rule]
        spots = [spot for spot in survey.spots[rule.fact] if rule.is_broken_by(spot.value)]
        if limit and len(spots) > limit:
            rest = spots[limit - 1 :]
            cause = f"{rest[0].cause}; and {len(rest) - 1:,} more like it"
            spots[limit - 1 :] = [msgspec.structs.replace(rest[0], cause=cause)]
        findings += [_finding(rule, spot) for spot in spots]
    return sorted(findings, key=lambda finding: list(Severity).index(finding.severity))


def violations_if(
    workspace: Path, replaced: Mapping[str, bytes | None], now: float | None = None
) -> list[LocalFinding]:
    """Every violation that the workspace would have with these files, old ones included."""
    findings = local_findings(survey_workspace(workspace, now, replaced), limit=None)
    return [finding for finding in findings if finding.severity is Severity.VIOLATION]


def _finding(rule: Rule, spot: Spot) -> LocalFinding:
    line = None if spot.start is None else spot.start + 1
    file, cause = (text.encode(errors="replace").decode() for text in (spot.file, spot.cause))
    return LocalFinding(rule.code, rule.phase, rule.severity, file, line, cause, rule.fix)


def _survey_spec(survey: Survey) -> None:
    if (lines := survey.lines(SPEC)) is None:
        return
    if not (version := declared_version(lines)):
        survey.flag("files.bad_version", SPEC, None, "has no Version line that can be read")
        return
    survey.spec_version = version
    if version[0] != SPEC_VERSION[0]:
        cause = f"declares {spell(version)}; this release has rules for {SPEC_VERSION[0]}.x only"
        survey.flag("files.unknown_major", SPEC, None, cause)
