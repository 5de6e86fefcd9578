"""Every rule, stated once: `check`, `explain` and docs/rules.md all read this table."""

from protocol.rules import automation, format, freshness, integrity, structure
from protocol.rules.rule import Rule

RULES: dict[str, Rule] = {
    rule.code: rule
    for phase in (structure, format, freshness, automation, integrity)
    for rule in phase.RULES
}
