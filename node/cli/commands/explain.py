"""Say what a rule wants and how to meet it.

loremesh explain                list every rule
loremesh explain task-stale     one rule
"""

import argparse

from node.cli.output import say, say_json, say_table
from node.home import Home
from node.spelling import nearest
from protocol.errors import LoremeshError
from protocol.rules import RULES
from protocol.rules.rule import Rule


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="a code that `check` printed")


def run(home: Home, args: argparse.Namespace) -> int:
    if args.rule is None:
        if args.json:
            say_json({"rules": [_fields(rule) for rule in RULES.values()]})
        else:
            rows = [(rule.code, rule.phase, rule.severity) for rule in RULES.values()]
            say_table(("RULE", "PHASE", "SEVERITY"), rows)
        return 0
    code = args.rule.lower().replace("_", "-")  # as .tmp/maintenance-results spells it
    if not (rule := RULES.get(code)):
        raise LoremeshError(
            f"There is no rule {args.rule!r}.{nearest(code, RULES)} List them: loremesh explain"
        )
    if args.json:
        say_json(_fields(rule))
        return 0
    source = f"MEMORY_SPEC {rule.clause}" if rule.clause else "Loremesh's own"
    say(f"{rule.code}: {rule.severity}, {rule.phase} phase, {source}", "bold")
    say(f"{rule.reason}\nfix: {rule.fix}")
    if rule.repair:
        say(f"repair: {rule.repair}, which a running node makes by itself")
    return 0


def _fields(rule: Rule) -> dict[str, object]:
    names = ("phase", "severity", "clause", "reason", "fix", "repair", "timed")
    return {"rule": rule.code} | {name: getattr(rule, name) for name in names}
