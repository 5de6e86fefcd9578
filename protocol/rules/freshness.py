"""Phase 3: nothing is past its maximum staleness."""

from functools import partial

from protocol.rules.rule import DAY, HOUR, MINUTE, Phase, Repair, Rule, Severity

rule = partial(Rule, Phase.FRESHNESS, timed=True)
RESET = "A running node resets it to idle. Or run: bin/memory-maintenance --force"


def reviewed(part: str, file: str, days: int, repair: Repair | None = None) -> Rule:
    return rule(
        f"{part}-stale",
        "§1",
        f"{part}.age",
        f"{file} must have been changed or reviewed within {days} days.",
        f"Update it or, if it is still right, run: loremesh reviewed {file}",
        limit=days * DAY,
        repair=repair,
    )


RULES = (
    reviewed("soul", "SOUL.md", 90),
    reviewed("principles", "PRINCIPLES.md", 90),
    reviewed("agents", "AGENTS.md", 30),
    reviewed("lessons", ".learnings/lessons.md", 30),
    reviewed("memory", "MEMORY.md", 7, Repair.FLAG_MEMORY),
    rule(
        "memory-active-old",
        "§2.1",
        "memory.active_days",
        "An entry in Active Context must refer to a date within the last 7 days.",
        "Move it to Recent or Stable, or bring it up to date.",
        limit=7,
    ),
    rule(
        "memory-recent-old",
        "§2.1",
        "memory.recent_days",
        "An entry in Recent must refer to a date within the last 30 days.",
        "Move it to Stable or Archive Reference, or remove it.",
        limit=30,
    ),
    rule(
        "tasks-stale",
        "§1",
        "tasks.age_while_running",
        "While a task is running, memory/active-tasks.md must have changed within 48 hours.",
        "Update the running tasks.",
        limit=48 * HOUR,
        unless="task-stale",
    ),
    rule(
        "task-quiet",
        "§2.2",
        "tasks.running_age",
        "A running task should be updated every 24 hours.",
        "Record its progress and set updated_at, or change its status.",
        Severity.WARNING,
        limit=24 * HOUR,
        up_to=48 * HOUR,
    ),
    rule(
        "task-stale",
        "§2.2",
        "tasks.running_age",
        "A running task must be updated every 48 hours.",
        "Record its progress and set updated_at, or change its status.",
        limit=48 * HOUR,
        repair=Repair.MARK_STALE_TASKS,
    ),
    rule(
        "daily-unarchived",
        "§2.3",
        "dailies.oldest_days",
        "A daily file more than 30 days old must be in memory/archive/.",
        "Files that were there at adoption move only at your word. Run: loremesh check --fix",
        limit=30,
        repair=Repair.ARCHIVE_DAILIES,
    ),
    rule(
        "prediction-overdue",
        "§2.4",
        "predictions.open_days",
        "A prediction must have its Outcome within 7 days, or be marked as expired.",
        "Fill in the Outcome, or expire it: loremesh check --fix",
        limit=7,
        repair=Repair.EXPIRE_PREDICTIONS,
    ),
    rule(
        "error-overdue",
        "§1",
        "errors.pending_age",
        "An entry in .learnings/ERRORS.md must not stay pending for more than 14 days.",
        "Deal with it and change its Status.",
        limit=14 * DAY,
    ),
    rule(
        "state-stale",
        "§2.6",
        "state.flush_age",
        "While the status is active, last_flush must be within 4 hours.",
        RESET,
        limit=4 * HOUR,
    ),
    rule(
        "state-abandoned",
        "§2.6",
        "state.agent_gone",
        "The status must not be active when no session is running.",
        RESET,
    ),
    rule(
        "maintenance-overdue",
        "§3",
        "maintenance.age_while_active",
        "During an active session, maintenance must have run within 60 minutes.",
        "Keep the node running (loremesh up), or run: bin/memory-maintenance --force",
        limit=60 * MINUTE,
        unless="state-stale",
    ),
)
