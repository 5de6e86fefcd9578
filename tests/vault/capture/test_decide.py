import pytest

from vault.capture.decide import Commit, Facts, Unchanged, Wait, decide
from vault.folder.holds import Hold
from vault.history.edits import Note

KNOWN = Note("n.md", "1" * 40)
PRIVATE, HELD = Hold("private", "A token."), Hold("mass", "Emptied.")
OLD, READ_ONLY = Hold("old-copy", "By its date."), Hold("read-only", "Saved here.")
AGAIN, BURST = Wait("read again"), Wait("the burst ends")
GUARDS = {"held": HELD, "private": PRIVATE, "harm": "emptied", "is_echo": True}

TABLE = [
    ({}, Commit()),
    ({"known_as": KNOWN}, Unchanged(KNOWN)),
    ({"known_as": KNOWN, "awaits_peer": True, **GUARDS}, Unchanged(KNOWN)),
    ({"awaits_peer": True}, Wait("history comes")),
    ({"awaits_peer": True, "is_released": True}, Wait("history comes")),
    ({"has_twin": True}, AGAIN),
    ({"has_moved_on": True, "harm": "cut down", "accident": OLD}, AGAIN),
    ({"held": HELD}, HELD),
    ({"private": PRIVATE}, PRIVATE),
    ({"private": PRIVATE, "is_unstored": True}, PRIVATE),
    ({"private": PRIVATE, "harm": "emptied"}, PRIVATE),
    ({"private": PRIVATE, "in_the_way": "held"}, PRIVATE),
    ({"read_only": READ_ONLY, "harm": "emptied", "is_unstored": True}, READ_ONLY),
    ({"read_only": READ_ONLY, "is_released": True}, READ_ONLY),
    ({"read_only": READ_ONLY, "private": PRIVATE}, PRIVATE),
    ({"read_only": READ_ONLY, "known_as": KNOWN}, Unchanged(KNOWN)),
    ({"in_the_way": "held"}, "unsyncable"),
    ({"in_the_way": "held", "is_released": True}, "unsyncable"),
    ({"in_the_way": "waiting"}, AGAIN),
    ({"has_changed_again": True}, AGAIN),
    ({"has_changed_again": True, "harm": "emptied"}, AGAIN),
    ({"has_changed_again": True, "is_released": True}, AGAIN),
    ({"harm": "emptied"}, BURST),
    ({"harm": "emptied", "is_echo": True}, BURST),
    ({"harm": "cut down"}, BURST),
    ({"harm": "reworded"}, Commit()),
    ({"harm": "reworded", "is_in_a_burst": True}, BURST),
    ({"is_in_a_burst": True}, Commit()),
    ({"harm": "reworded", "accident": OLD}, OLD),
    ({"harm": "cut down", "accident": OLD, "private": PRIVATE}, PRIVATE),
    ({"harm": "cut down", "accident": OLD, "is_released": True}, Commit()),
    ({"is_echo": True}, "echo"),
    ({"is_unstored": True}, Wait("stored")),
    ({"is_released": True, **GUARDS}, Commit()),
    ({"is_released": True, "is_unstored": True, **GUARDS}, Wait("stored")),
]


@pytest.mark.parametrize(("facts", "expected"), TABLE, ids=[",".join(facts) for facts, _ in TABLE])
def test_what_becomes_of_a_changed_file(facts, expected):
    decision = decide(Facts(**facts))
    assert (decision.kind if isinstance(expected, str) else decision) == expected
