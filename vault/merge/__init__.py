"""The merge of one note, as docs/merge.md describes it. MERGE_VERSION covers all but `diff`."""

from vault.merge.merger import Merger, has_lines
from vault.merge.versions import (
    Clash,
    Merged,
    MissingBlob,
    Order,
    Past,
    Side,
    Unmergeable,
    Version,
    trunk,
)

__all__ = [
    "Clash",
    "Merged",
    "Merger",
    "MissingBlob",
    "Order",
    "Past",
    "Side",
    "Unmergeable",
    "Version",
    "has_lines",
    "trunk",
]
