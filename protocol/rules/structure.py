"""Phase 1: the files exist and can be read."""

from functools import partial

from protocol.rules.rule import Phase, Repair, Rule, Severity

rule = partial(Rule, Phase.STRUCTURE)
FROM_BACKUP = "Restore its backup, or start it if it has none: loremesh check --add-missing"


def required(name: str, part: str, file: str, purpose: str, is_loss: bool = False) -> Rule:
    return rule(
        f"{name}-missing",
        "§1",
        f"{part}.missing",
        f"{file} must exist: it {purpose}.",
        FROM_BACKUP if is_loss else "Put it back, or start a new one: loremesh check --add-missing",
        is_loss=is_loss,
    )


remembered = partial(required, is_loss=True)


RULES = (
    rule(
        "workspace-missing",
        "§1",
        "files.no_workspace",
        "The workspace must be there, and not be an empty folder.",
        "If it is on another disk, mount that. If it has moved: loremesh init --workspace DIR. If "
        "it is lost, make the folder and fill it from the backups: loremesh check --add-missing",
        is_loss=True,
    ),
    remembered("soul", "soul", "SOUL.md", "says who the agent is"),
    remembered("principles", "principles", "PRINCIPLES.md", "says how the agent decides"),
    remembered("agents", "agents", "AGENTS.md", "holds the agent's working rules"),
    required("state", "state", ".companion-state.md", "lets a session resume after a crash"),
    remembered("tasks", "tasks", "memory/active-tasks.md", "lists the work in hand"),
    remembered("lessons", "lessons", ".learnings/lessons.md", "keeps corrections"),
    remembered("memory", "memory", "MEMORY.md", "is the long-term memory"),
    rule(
        "today-missing",
        "§1",
        "today.missing",
        "Today's daily file, memory/YYYY-MM-DD.md, must exist.",
        "Run: loremesh check --fix",
        timed=True,
        repair=Repair.CREATE_DAILY,
    ),
    rule(
        "archive-missing",
        "§1",
        "archive.missing",
        "The folder memory/archive/ must exist: old daily files go there.",
        "Run: loremesh check --fix",
        repair=Repair.CREATE_ARCHIVE,
    ),
    required("checkpoint", "checkpoint_script", "bin/auto-checkpoint", "records agent activity"),
    required("maintenance", "maintenance_script", "bin/memory-maintenance", "runs the repairs"),
    required("recap", "recap_script", "bin/session-recap", "digests the recent conversation"),
    rule(
        "file-lost",
        "§1",
        "files.lost",
        "A memory file must not be gone, emptied or overwritten while a backup has its text.",
        "Bring it back: loremesh check --add-missing, or its own command if it has other text. "
        "If you meant to lose it: loremesh check --accept-losses",
        is_loss=True,
    ),
    rule(
        "file-unreadable",
        "§5.2",
        "files.unreadable_files",
        "Each file that the spec names must be an ordinary, readable text file.",
        "Correct its permissions, or move it aside and put a text file in its place.",
    ),
    rule(
        "spec-version",
        "§7",
        "files.bad_version",
        "MEMORY_SPEC.md should declare its version; without one the built-in version is assumed.",
        "Add a line such as: Version: 1.0.0",
        Severity.WARNING,
    ),
    rule(
        "spec-unknown",
        "§7",
        "files.unknown_major",
        "MEMORY_SPEC.md should declare a major version that this release has rules for.",
        "Upgrade Loremesh, or put the earlier MEMORY_SPEC.md back.",
        Severity.WARNING,
    ),
)
