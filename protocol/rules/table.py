"""The rules as the Markdown of docs/rules.md."""

from protocol.rules import RULES
from protocol.rules.rule import Phase, Rule

_INTRODUCTION = """# Rules

<!-- Made by: python -m protocol.rules.table > docs/rules.md -->

`loremesh explain RULE` prints any of these. A violation lowers the score, a warning only gives exit
code 1, and advice changes neither. "Timed" marks a rule that the passing of time alone can break.
[Workspace](workspace.md) covers scoring, and what the duplicate and contradiction rules cannot see.
"""
_HEADER = "| Rule | Severity | Spec | Wants | Fix |\n|---|---|---|---|---|"


def page() -> str:
    lines = [_INTRODUCTION]
    for phase in Phase:
        rows = [_row(rule) for rule in RULES.values() if rule.phase is phase]
        lines += [f"## {phase.title()}\n", _HEADER, *rows, ""]
    return "\n".join(lines)


def _row(rule: Rule) -> str:
    severity = f"{rule.severity}, timed" if rule.timed else rule.severity
    fix = f"{rule.fix} (repair: `{rule.repair}`)" if rule.repair else rule.fix
    row = f"| `{rule.code}` | {severity} | {rule.clause or 'ours'} | {rule.reason} | {fix} |"
    return row.replace("*", r"\*")


if __name__ == "__main__":
    print(page(), end="")
