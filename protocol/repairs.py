"""The six repairs of §5.4. A peer may name a kind, and nothing more."""

from protocol.rules import RULES
from protocol.rules.rule import Repair
from protocol.scoring import Verdict

__all__ = ["Repair", "repairs_for"]


def repairs_for(verdict: Verdict) -> list[Repair]:
    wanted = {RULES[found.rule].repair for found in verdict.findings if found.rule in RULES}
    return [kind for kind in Repair if kind in wanted]
