"""Judging evidence: a result for each rule, and the score of §5.3."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from protocol.evidence import Evidence
from protocol.rules import RULES
from protocol.rules.rule import Phase, Rule, Severity

RULES_VERSION = 2
QUARANTINE_BELOW = 50
FLAG_BELOW = 80
# The parts that are not a required file of §1.
OPTIONAL_PARTS = frozenset({"predictions", "errors", "heartbeat", "maintenance"})


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    BLOCKED = "blocked"  # fails because its file is missing or unreadable, which is the finding
    NOT_APPLICABLE = "not-applicable"
    NOT_CHECKED = "not-checked"


class Finding(Struct, frozen=True):
    rule: str
    phase: Phase
    severity: Severity


class Result(Struct, frozen=True, omit_defaults=True):
    rule: str
    phase: Phase
    outcome: Outcome
    timed: bool = False


class Verdict(Struct, frozen=True):
    score: int
    findings: tuple[Finding, ...]
    results: tuple[Result, ...]  # of the rules that count towards the score
    phases: dict[str, int]

    @property
    def is_quarantined(self) -> bool:
        """Whether the score is too low for the node to sync."""
        return self.score < QUARANTINE_BELOW

    @property
    def has_lost_memory(self) -> bool:
        return any(RULES[found.rule].is_loss for found in self.findings if found.rule in RULES)


def outcome_of(rule: Rule, evidence: Evidence) -> Outcome:
    part_name, _, fact = rule.fact.partition(".")
    part = getattr(evidence, part_name)
    if evidence.files.no_workspace and fact != "no_workspace":
        return Outcome.BLOCKED
    if part.unreadable or (part.missing and fact != "missing"):
        return Outcome.NOT_APPLICABLE if part_name in OPTIONAL_PARTS else Outcome.BLOCKED
    value = getattr(part, fact)
    if value is None:
        return Outcome.NOT_CHECKED
    if not rule.is_broken_by(value):
        return Outcome.PASSED
    explained = rule.unless and outcome_of(RULES[rule.unless], evidence) is Outcome.FAILED
    return Outcome.NOT_APPLICABLE if explained else Outcome.FAILED


def judge(evidence: Evidence) -> Verdict:
    findings, results = [], []
    for rule in RULES.values():
        outcome = outcome_of(rule, evidence)
        if outcome is Outcome.FAILED:
            findings.append(Finding(rule.code, rule.phase, rule.severity))
        if rule.severity is Severity.VIOLATION:
            results.append(Result(rule.code, rule.phase, outcome, rule.timed))
    phases = {phase.value: _share([r for r in results if r.phase is phase]) for phase in Phase}
    return Verdict(_score(results), tuple(findings), tuple(results), phases)


def score_of(verdict: Verdict) -> int:
    """The score that the verdict's own results give, whichever release's rules they are."""
    return _score(verdict.results)


def exit_code(verdict: Verdict) -> int:
    if verdict.is_quarantined:
        return 2
    warned = any(found.severity is not Severity.ADVICE for found in verdict.findings)
    return 1 if warned or verdict.score < 100 else 0


def _score(results: Sequence[Result]) -> int:
    """The share of rules passed, but age alone never takes it into quarantine."""
    if _share([result for result in results if not result.timed]) >= QUARANTINE_BELOW:
        return max(_share(results), QUARANTINE_BELOW)
    return _share(results)


def _share(results: Sequence[Result]) -> int:
    """The percentage passed. With nothing to count it is 0, so withholding facts earns nothing."""
    passed = sum(result.outcome is Outcome.PASSED for result in results)
    failed = sum(result.outcome in (Outcome.FAILED, Outcome.BLOCKED) for result in results)
    return 100 * passed // (passed + failed or 1)
