"""The content merge of one note. It is part of the wire version: docs/merge.md specifies it."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from vault.merge.ancestry import History
from vault.merge.fold import merge_text
from vault.merge.records import Clash, Merged, Version
from vault.merge.whole import is_structured, merge_whole
from vault.merge.work import Unmergeable

__all__ = ["Clash", "Merged", "Version", "merge"]


def merge(path: str, versions: Sequence[Version], read: Callable[[str], bytes]) -> Merged:
    """Merge the heads of a note's history, which lists parents first and later saves later."""
    history = History(versions)
    if len(history.heads) == 1:
        return Merged(history.heads[0], ())
    if not is_structured(path):
        with suppress(Unmergeable):
            return merge_text(history, read)
    return merge_whole(history)
