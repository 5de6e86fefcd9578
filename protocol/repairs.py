"""The six repairs of §5.4. A peer may name a kind, and nothing more."""

from collections.abc import Mapping
from typing import NamedTuple

from protocol.rules import RULES
from protocol.rules.rule import Repair
from protocol.scoring import Verdict

__all__ = ["Repair", "Repaired", "cures_for", "failures_after", "repairs_for"]

# The repairs that end a finding, each with the likely cause if it runs and the finding stays. The
# other two only mark a file for its owner.
_IN_VAIN = {
    Repair.CREATE_DAILY: "something that is no text file has its name",
    Repair.CREATE_ARCHIVE: "something that is no folder has its name",
    Repair.ARCHIVE_DAILIES: "files from before adoption move only when asked on that machine",
    Repair.EXPIRE_PREDICTIONS: "their outcomes could not be filled in",
}


class Repaired(NamedTuple):
    done: list[Repair]  # those that changed something
    failed: dict[Repair, str]  # with a cause that names no file


def repairs_for(verdict: Verdict) -> list[Repair]:
    wanted = {RULES[found.rule].repair for found in verdict.findings if found.rule in RULES}
    return [kind for kind in Repair if kind in wanted]


def cures_for(verdict: Verdict) -> list[Repair]:
    """The repairs that would end one of these findings."""
    return [kind for kind in repairs_for(verdict) if kind in _IN_VAIN]


def failures_after(verdict: Verdict, failed: Mapping[Repair, str]) -> dict[Repair, str]:
    """Add to the repairs that failed those that left their finding in this later verdict."""
    return {kind: _IN_VAIN[kind] for kind in cures_for(verdict)} | dict(failed)
