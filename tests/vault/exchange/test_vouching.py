import pytest

from protocol.errors import PeerError
from vault.exchange.vouching import Vouching
from vault.vault import Bundle


def test_a_removed_members_commit_waits_for_a_writers_in_a_later_bundle(a, b):
    b.save("b.md", "by the removed one\n")
    a.pull(b).save("a.md", "by a writer\n")
    old, new = (a.history.objects.read(a.history.graph.at(seq).id) for seq in (1, 2))
    is_writer = a.identity.id.__eq__

    fetch = Vouching(is_writer, is_push=False)
    assert fetch.sift(Bundle([old], [], has_more=True)).commits == []
    assert fetch.sift(Bundle([new], [])).commits == [old, new]
    for is_push in (False, True):
        with pytest.raises(PeerError, match="it is read-only"):
            Vouching(is_writer, is_push=is_push).sift(Bundle([old], []))


def test_a_push_is_refused_whole_as_it_would_be_passed_on_whole(a, b):
    ours, theirs = (
        each.history.objects.read(each.save("n.md", each.name).vault.tips()[0].id)
        for each in (a, b)
    )
    bundle, is_writer = Bundle([theirs, ours], []), a.identity.id.__eq__
    assert Vouching(is_writer, is_push=False).sift(bundle).commits == [ours]
    with pytest.raises(PeerError):
        Vouching(is_writer, is_push=True).sift(bundle)
