"""Printing a verdict: a peer's by its rules, and our own with file, line and cause."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from node.cli.output import Colour, say
from protocol.rules import RULES
from protocol.rules.rule import Severity
from protocol.scoring import FLAG_BELOW, Outcome, Verdict

if TYPE_CHECKING:
    from node.memory.check.observe import LocalFinding

SHOWN_PER_RULE = 10
COLOURS: dict[Severity, Colour] = {
    Severity.VIOLATION: "red",
    Severity.WARNING: "yellow",
    Severity.ADVICE: "dim",
}


def say_score(subject: str, verdict: Verdict, meaning: str = "") -> None:
    colour: Colour = "yellow"
    if verdict.score == 100:
        band, colour = "compliant", "green"
    elif verdict.has_lost_memory and not verdict.is_quarantined:
        band, colour = "memory has been lost, which needs attention", "red"
    elif verdict.score >= FLAG_BELOW:
        band = "slightly degraded"
    elif not verdict.is_quarantined:
        band = "degraded, and needs attention"
    else:
        band, colour = "broken; a node does not sync its vault until it scores 50 again", "red"
    say(f"{subject} scores {verdict.score}: {meaning or band}.", colour)


def say_verdict(subject: str, verdict: Verdict) -> None:
    say_score(subject, verdict)
    for found in sorted(verdict.findings, key=lambda found: list(Severity).index(found.severity)):
        say(f"\n{found.severity} {found.rule} ({found.phase})", COLOURS[found.severity])
        if rule := RULES.get(found.rule):
            say(f"  {rule.reason}\n  fix, on {subject}: {rule.fix}")
    if unchecked := sum(result.outcome is Outcome.NOT_CHECKED for result in verdict.results):
        say(f"\nRules not checked, as the evidence lacks their facts: {unchecked}", "dim")


def say_findings(findings: Sequence["LocalFinding"]) -> None:
    for _, same_rule in groupby(findings, key=lambda found: found.rule):
        group = list(same_rule)
        first = group[0]
        say(f"{first.severity} {first.rule} ({first.phase})", COLOURS[first.severity])
        for found in group[:SHOWN_PER_RULE]:
            say(f"  {found.place}: {found.cause}")
        if len(group) > SHOWN_PER_RULE:
            say("  ... and more, which --json lists", "dim")
        say(f"  fix: {first.fix}\n")
