"""Phase 4: maintenance runs by itself (Principle 11)."""

from functools import partial

from protocol.rules.rule import Phase, Rule

rule = partial(Rule, Phase.AUTOMATION)
RUN_IT = "Start the node (loremesh up), or run: bin/memory-maintenance --force"


def executable(name: str, file: str) -> Rule:
    return rule(
        f"{name}-not-executable",
        "§3",
        f"{name}_script.not_executable",
        f"{file} must be executable, so that hooks and timers can run it.",
        f"Run: chmod +x {file}",
    )


RULES = (
    executable("checkpoint", "bin/auto-checkpoint"),
    executable("maintenance", "bin/memory-maintenance"),
    executable("recap", "bin/session-recap"),
    rule(
        "maintenance-never-ran",
        "§3",
        "maintenance.missing",
        ".tmp/last-maintenance must exist: it shows that maintenance runs.",
        RUN_IT,
    ),
    rule(
        "maintenance-time",
        "§3",
        "maintenance.bad_time",
        ".tmp/last-maintenance must hold a past time, as epoch milliseconds or ISO 8601.",
        RUN_IT,
    ),
)
