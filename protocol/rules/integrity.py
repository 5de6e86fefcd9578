"""Phase 5: the files agree with each other."""

from functools import partial

from protocol.rules.rule import Phase, Rule, Severity

rule = partial(Rule, Phase.INTEGRITY)

RULES = (
    rule(
        "memory-date-unlogged",
        "§4",
        "memory.unlogged_days",
        "A date in Active Context must have a daily file, or be within the last 7 days.",
        "Correct the date, or move the entry out of Active Context.",
        limit=7,
        timed=True,
    ),
    rule(
        "memory-contradiction",
        "§5.2",
        "memory.contradictions",
        "MEMORY.md must not both state and deny a thing, with no date to show that it changed.",
        "Remove the entry that is wrong, or date both.",
    ),
    rule(
        "memory-contradiction-possible",
        "§2.1",
        "memory.possible_contradictions",
        "Two entries may disagree. If they do, the most recent one wins, unless the older is "
        "marked [core preference].",
        "If both are true, keep both, in one entry or with a word that tells them apart. If not, "
        "correct the one that is out of date.",
        Severity.WARNING,
    ),
    rule(
        "task-artifact",
        "§4",
        "tasks.missing_artifacts",
        "A file that a task lists under artifacts must exist.",
        "Correct the path, which is relative to the workspace, or remove it from the list.",
    ),
    rule(
        "agents-script",
        "§4",
        "agents.broken_scripts",
        "A bin/ script that AGENTS.md refers to must exist and be executable.",
        "Add the script and run chmod +x on it, or remove the reference.",
    ),
    rule(
        "heartbeat-script",
        "§4",
        "heartbeat.broken_scripts",
        "A bin/ script that HEARTBEAT.md refers to must exist.",
        "Add the script, or remove the reference.",
    ),
    rule(
        "state-task-unknown",
        "§4",
        "state.unknown_tasks",
        "A task that the companion state names as active should be in memory/active-tasks.md.",
        "Add the task, or correct the id under Active Task.",
        Severity.WARNING,
    ),
    rule(
        "pointer-archived",
        "",
        "files.archived_pointers",
        "A reference to a daily file should follow it into the archive.",
        "Put archive/ in the path. Loremesh does not edit what you wrote.",
        Severity.WARNING,
    ),
    rule(
        "file-shrank",
        "",
        "files.shrunk",
        "A memory file that suddenly lost over half its size may have been overwritten.",
        "If that was not meant, run: loremesh backups FILE --restore. The advice lasts a day.",
        Severity.ADVICE,
    ),
)
