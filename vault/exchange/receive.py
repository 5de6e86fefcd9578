"""Takes in what peers send. Nothing enters history unless all of it passes."""

from collections.abc import Callable, Sequence

from protocol.commits import object_id, read_commit
from protocol.errors import PeerError
from vault.exchange.send import Bundle
from vault.history.commits import History
from vault.history.graph import Indexed
from vault.store.failures import StoreError


def take_bundle(history: History, bundle: Bundle, is_known: Callable[[str], bool]) -> list[Indexed]:
    commits = [read_commit(raw) for raw in bundle.commits]
    followed = {parent for commit in commits for parent in commit.parents}
    if any(not commit.key and commit.id not in followed for commit in commits):
        raise PeerError("a commit is not signed")
    blobs = {object_id("blob", data): data for data in bundle.blobs}
    with history.objects.all_or_nothing(), history.index.transaction():
        return history.accept(commits, is_known, blobs)


def take_stored(
    history: History, tips: Sequence[str], is_known: Callable[[str], bool]
) -> list[Indexed]:
    """Accept commits that came in a pack, and are in the store with no ref to them yet."""
    try:
        if not all(read_commit(history.objects.read(tip)).key for tip in tips):
            raise PeerError("a commit is not signed")
        commits = history.stored_commits(tips)
    except StoreError as error:
        raise PeerError(f"a pack is incomplete: {error}") from None
    with history.objects.all_or_nothing(), history.index.transaction():
        return history.accept(commits, is_known, None)
