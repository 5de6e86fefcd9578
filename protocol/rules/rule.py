"""What a rule is: a limit on one fact of the evidence."""

from enum import StrEnum

from msgspec import Struct

MINUTE, HOUR, DAY = 60, 3600, 86400


class Phase(StrEnum):
    STRUCTURE = "structure"
    FORMAT = "format"
    FRESHNESS = "freshness"
    AUTOMATION = "automation"
    INTEGRITY = "integrity"


class Severity(StrEnum):
    VIOLATION = "violation"
    WARNING = "warning"
    ADVICE = "advice"


class Repair(StrEnum):
    CREATE_DAILY = "create-daily"
    CREATE_ARCHIVE = "create-archive"
    ARCHIVE_DAILIES = "archive-dailies"
    EXPIRE_PREDICTIONS = "expire-predictions"
    FLAG_MEMORY = "flag-memory"
    MARK_STALE_TASKS = "mark-stale-tasks"


class Rule(Struct, frozen=True):
    phase: Phase
    code: str
    clause: str
    fact: str  # part.fact in the evidence
    reason: str
    fix: str
    severity: Severity = Severity.VIOLATION
    limit: int = 0
    up_to: int | None = None  # past this, a graver rule takes over
    timed: bool = False  # the passing of time alone can break it
    repair: Repair | None = None
    unless: str = ""  # a rule that, when it fails, is the cause of this one's failure
    is_loss: bool = False  # memory is gone, which needs attention whatever the score

    def is_broken_by(self, value: int) -> bool:
        return value > self.limit and (self.up_to is None or value <= self.up_to)
