import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol import limits
from protocol.errors import LoremeshError, PeerError
from protocol.membership import Admission, Rename, Roster, check_name
from protocol.signing import Identity

A, B, C, D, E, F = KEYS = [Identity() for _ in range(6)]


def admit(by, node, name="node", read_only=False):
    return by.sign("roster", Admission(A.id, node.id, name, b"", read_only))


def remove(by, node, roster):
    return by.sign("roster", roster.removal(node.id))


def seen(roster, *records):
    return Roster(roster.mesh, [*roster.records, *records])


def ids(*keys):
    return {key.id for key in keys}


@pytest.fixture
def abc():
    return Roster(A.id, [admit(A, A, "a"), admit(A, B, "b"), admit(B, C, "c")])


def test_a_removal_keeps_past_records_and_voids_later_ones(abc):
    removal = remove(A, B, abc)
    later = [admit(B, D), admit(D, E), remove(B, C, abc), B.sign("roster", abc.rename("a"))]
    for roster in (seen(abc, removal, *later), seen(abc, *later, removal)):
        assert roster.members.keys() == ids(A, C)
        assert (roster.known[B.id].name, roster.disputes) == ("b", [])


def test_a_removed_key_never_comes_back(abc):
    assert B.id not in seen(abc, remove(A, B, abc), admit(C, B, "again")).members


def test_of_two_that_remove_each_other_the_first_heard_stays(abc):
    by_a, by_b = remove(A, B, abc), remove(B, A, abc)
    for records, kept, lost in (([by_a, by_b], A, B), ([by_b, by_a], B, A)):
        roster = seen(abc, *records)
        assert (roster.members.keys(), roster.disputes) == (ids(kept, C), [(kept.id, lost.id)])
        settled = seen(roster, remove(C, kept, roster))
        assert (settled.members.keys(), settled.disputes) == (ids(C), [])


def test_a_removal_through_an_accomplice_is_a_dispute_too(abc):
    coup, removal = [admit(C, D), remove(D, A, abc)], remove(A, C, abc)
    assert seen(abc, removal, *coup).members.keys() == ids(A, B)
    assert seen(abc, *coup, removal).disputes == [(C.id, A.id)]


def test_the_founder_can_leave(abc):
    roster = seen(abc, remove(A, A, abc), admit(A, D), admit(C, E))
    assert (roster.members.keys(), roster.disputes) == (ids(B, C, E), [])


def test_the_latest_rename_counts_and_equal_names_are_told_apart(abc):
    abc.add([C.sign("roster", Rename(A.id, "c", 2**64 - 1))])
    first = B.sign("roster", abc.rename("z"))
    second = B.sign("roster", seen(abc, first).rename("a"))
    assert second.body["serial"] < 10, "another node's serial does not push it out of range"
    for roster in (seen(abc, first, second), seen(abc, second, first)):
        labels = [roster.label(key.id) for key in (A, B, C, D)]
        assert labels == [f"a ({A.id[:6]})", f"a ({B.id[:6]})", "c", D.id[:8]]


def test_one_bad_record_and_none_is_taken(abc):
    for bad in (admit(E, E), A.sign("roster", Admission(B.id, E.id, "e", b""))):
        with pytest.raises(PeerError, match="not signed by a node of this mesh"):
            abc.add([admit(A, D), bad])
    assert len(abc.records) == 3 and abc.add(abc.records) == []


def test_a_full_roster_takes_removals_and_can_be_read_again(abc, monkeypatch):
    monkeypatch.setattr(limits, "ROSTER_RECORDS", 8)
    filling = [C.sign("roster", Rename(A.id, "c", serial)) for serial in range(9)]
    assert abc.add([*filling, admit(C, D), admit(D, E)]) == filling[:5]
    removal = remove(A, C, abc)
    assert abc.add([removal, remove(B, C, abc), remove(C, B, abc)]) == [removal]
    assert seen(abc).members.keys() == abc.members.keys() == ids(A, B)


def test_a_stranger_is_believed_only_in_admissions_by_members(abc):
    theirs = seen(abc, admit(C, D), admit(D, E), admit(A, F))
    chain = theirs.credentials(E.id)
    assert [record.body["node"] for record in chain] == [B.id, C.id, D.id, E.id]
    assert abc.newcomers([*chain, remove(A, B, abc)]) == chain[2:]
    assert seen(abc, remove(A, C, abc)).newcomers([admit(A, C, "again"), *chain]) == []


@pytest.mark.parametrize("name", ["", " ", "a\nb", "\x1b[2J", "x" * 64])
def test_bad_names(name):
    with pytest.raises(LoremeshError, match="cannot be a node's name"):
        check_name(name)


KEY = st.sampled_from(KEYS)
STEPS = st.lists(
    st.tuples(st.sampled_from("aaanr"), KEY, KEY, st.integers(0, 3)), min_size=10, max_size=30
)


@settings(max_examples=150)
@given(STEPS, st.randoms(use_true_random=False))
def test_the_order_of_arrival_matters_only_in_a_dispute(steps, chance):
    roster = Roster(A.id, [admit(A, A), admit(A, B), admit(B, C)])
    for action, by, node, lag in steps:
        view = Roster(A.id, roster.records[: max(len(roster.records) - lag, 1)])
        if by.id in view.members and action == "a" and node.id not in view.known:
            roster.add([admit(by, node, f"n{lag}")])
        elif by.id in view.members and action == "n":
            roster.add([by.sign("roster", view.rename(f"m{lag}"))])
        elif by.id in view.members and action == "r" and node.id in view.members:
            roster.add([remove(by, node, view)])

    other, waiting = Roster(A.id), roster.records
    while waiting:
        ready = [record for record in waiting if record.signer in {A.id, *other.known}]
        waiting.remove(record := chance.choice(ready))
        other.add([record])
    assert roster.members == other.members or roster.disputes or other.disputes
    assert seen(other).members == other.members


def test_a_read_only_member_can_only_rename_itself_and_leave(abc):
    roster = seen(abc, admit(B, D, read_only=True))
    assert [roster.is_writer(key.id) for key in (C, D)] == [True, False]
    for record in (admit(D, E), admit(D, E, read_only=True), admit(D, D), remove(D, A, roster)):
        assert (roster.add([record]), roster.newcomers([record])) == ([], [])
    names = [D.sign("roster", Rename(A.id, f"d{serial}", serial)) for serial in range(100)]
    assert len(roster.add(names)) == limits.READER_RENAMES
    assert roster.add([remove(D, D, roster), remove(D, D, abc)]) == roster.records[-1:]
    assert (roster.members.keys(), roster.may_write(D.id)) == (ids(A, B, C), False)


def test_a_removed_key_cannot_make_a_read_only_member_a_writer(abc):
    roster = seen(abc, admit(A, D, read_only=True))
    removal, promotion = remove(A, B, roster), [admit(B, D), admit(D, E), remove(D, C, roster)]
    for after in (seen(roster, removal, *promotion), seen(roster, *promotion, removal)):
        assert (after.members.keys(), after.may_write(D.id)) == (ids(A, C, D), False)
