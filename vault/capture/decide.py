"""Decides what to do with a file that has changed. Pure: `capture.commit` finds the facts."""

from typing import Literal

import msgspec

from vault.folder.holds import Hold, unsyncable
from vault.guards.accidents import Harm
from vault.history.edits import Note

_BEHIND_A_HOLD = unsyncable("a held deletion has its name")
_ECHO = Hold(
    "echo",
    "Two nodes keep rewriting its frontmatter, so it syncs once a minute. Look at the plugins.",
)


class Facts(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """What is known of one changed file. The defaults are those of an ordinary save."""

    known_as: Note | None = None  # the version in history that has these very bytes
    awaits_peer: bool = False  # history has yet to come, and may hold this file
    has_twin: bool = False  # its name, in another Unicode form, is being committed
    has_moved_on: bool = False  # the note that had this name is being committed under another
    is_released: bool = False  # a person let these bytes go
    held: Hold | None = None  # the hold that these very bytes are under
    private: Hold | None = None  # why these bytes must not leave the machine
    read_only: Hold | None = None  # this node may commit nothing
    # It replaces a folder, or its folder replaces a file, whose deletion is not committed yet.
    in_the_way: Literal["waiting", "held"] | None = None
    has_changed_again: bool = False
    accident: Hold | None = None  # it is an old copy, or an edit of a held one, over newer work
    harm: Harm | None = None  # what it does to the version that it builds on
    is_in_a_burst: bool = False  # other harmful changes are waiting
    is_echo: bool = False
    is_unstored: bool = False  # it is large, and the store lacks its bytes


class Unchanged(msgspec.Struct, frozen=True):
    note: Note


class Wait(msgspec.Struct, frozen=True):
    until: Literal["history comes", "read again", "the burst ends", "stored"]


class Commit(msgspec.Struct, frozen=True):
    pass


Decision = Unchanged | Hold | Wait | Commit


def decide(facts: Facts) -> Decision:
    """The first rule that applies. Nothing private is stored, and a release skips the guards."""
    is_guarded = not facts.is_released
    if facts.known_as:
        return Wait("stored") if facts.is_unstored else Unchanged(facts.known_as)
    if facts.awaits_peer:
        return Wait("history comes")
    if facts.has_twin or facts.has_moved_on:
        return Wait("read again")
    if is_guarded and (hold := facts.held or facts.private):
        return hold
    if facts.read_only:
        return facts.read_only
    if facts.in_the_way == "held":
        return _BEHIND_A_HOLD
    if facts.in_the_way or facts.has_changed_again:
        return Wait("read again")
    if is_guarded and facts.accident:
        return facts.accident
    if is_guarded and facts.harm and (facts.harm != "reworded" or facts.is_in_a_burst):
        return Wait("the burst ends")
    if is_guarded and facts.is_echo:
        return _ECHO
    if facts.is_unstored:
        return Wait("stored")
    return Commit()
