"""Sifts what a read-only member passes on.

A removed member's commits stay valid, so its key would let a read-only member write. From such a
member, a commit counts only if a present writer signed it or has built on it.
"""

from collections.abc import Callable

from protocol import limits
from protocol.commits import Commit, read_commit
from protocol.errors import PeerError
from vault.exchange.send import Bundle

_WAITING_BYTES = 64 * limits.MIB
_UNVOUCHED = "it is read-only, and sends edits that no member which can write has built on"


class Vouching:
    """For one push, or for the bundles of one fetch."""

    def __init__(self, is_writer: Callable[[str], bool], *, is_push: bool) -> None:
        self._is_writer, self._is_push = is_writer, is_push
        self._waiting: list[Commit] = []  # a later bundle may build on them

    def sift(self, bundle: Bundle) -> Bundle:
        """Keep the commits that count. A push is passed on as it came, so all of it must."""
        commits = [*self._waiting, *map(read_commit, bundle.commits)]
        vouched: set[str] = set()
        for commit in reversed(commits):
            if commit.id in vouched or (commit.author and self._is_writer(commit.author)):
                vouched.update([commit.id, *commit.parents])
        self._waiting = [commit for commit in commits if commit.id not in vouched]
        passed = [commit.raw for commit in commits if commit.id in vouched]
        is_in_vain = self._is_push or not (passed or bundle.has_more)
        too_many = sum(len(commit.raw) for commit in self._waiting) > _WAITING_BYTES
        if self._waiting and (is_in_vain or too_many):
            raise PeerError(_UNVOUCHED)
        return Bundle(passed, bundle.blobs, bundle.has_more)
