"""Takes in the commits that peers send. None enters history unless all of its bundle passes."""

from collections.abc import Callable, Collection

from protocol import limits
from protocol.commits import object_id, read_commit
from protocol.errors import PeerError
from vault.exchange.send import Bundle
from vault.history.commits import History
from vault.history.graph import Indexed
from vault.store.missing import Need

_UNFOLLOWED_BYTES = 64 * limits.MIB  # merges that wait for the next bundle


def take_bundle(
    history: History,
    bundle: Bundle,
    is_known: Callable[[str], bool],
    later: Need = Need.PAST,
) -> list[Indexed]:
    """Check and add commits. `later` says whether to fetch large blobs that are not current."""
    commits = [read_commit(raw) for raw in bundle.commits]
    followed = {parent for commit in commits for parent in commit.parents}
    if any(not commit.key and commit.id not in followed for commit in commits):
        raise PeerError("a commit is not signed")
    small = (data for data in bundle.blobs if len(data) <= limits.SMALL_BYTES)
    blobs = {object_id("blob", data): data for data in small}
    if followed and not _sender_had_heard(history, followed):
        # A merged text may hold what was erased. No erasure names one, and only stock git reads it.
        saved = {change.blob for each in commits if each.key for change in each.record.changes}
        blobs = {blob: data for blob, data in blobs.items() if blob in saved}
    with history.objects.all_or_nothing(), history.index.transaction():
        return history.accept(commits, is_known, blobs, later)


def _sender_had_heard(history: History, parents: Collection[str]) -> bool:
    """Whether a bundle that builds on these commits was made by one who knew every erasure."""
    seq_of, follows = history.graph.seq_of, history.ancestry.follows
    return all(
        any(follows(parent, erasure) for parent in map(seq_of, parents) if parent)
        for erasure in map(seq_of, history.erasures.last())
    )


class Bundles:
    """The bundles of one fetch. A merge at the end of one waits for the edit that follows it."""

    def __init__(self) -> None:
        self._left = Bundle([], [])

    def whole(self, arrived: Bundle) -> Bundle:
        commits, blobs = self._left.commits + arrived.commits, self._left.blobs + arrived.blobs
        end = len(commits)
        while arrived.has_more and end and not read_commit(commits[end - 1]).key:
            end -= 1
        theirs = arrived.blobs if end else blobs  # among which are those of the merges left over
        self._left = Bundle(commits[end:], theirs if commits[end:] else [])
        if sum(map(len, self._left.commits + self._left.blobs)) > _UNFOLLOWED_BYTES:
            raise PeerError("a commit is not signed")
        return Bundle(commits[:end], blobs, arrived.has_more)
