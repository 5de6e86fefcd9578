"""The merge of files that lines cannot describe: the last write wins the file."""

from collections.abc import Sequence

from vault.merge.ancestry import History, seen_by
from vault.merge.records import Clash, Merged, Version

# Text formats in which two valid sets of changed lines can add up to an invalid file.
STRUCTURED = (
    *(".json", ".jsonc", ".json5", ".geojson", ".ipynb", ".canvas", ".base"),
    *(".yaml", ".yml", ".toml", ".lock", ".xml", ".plist", ".opml", ".gpx", ".kml"),
    *(".excalidraw", ".excalidraw.md", ".svg", ".drawio", ".tldr", ".graphml", ".mm"),
    *(".pdf", ".ps", ".eps", ".rtf", ".ics", ".vcf", ".eml", ".patch", ".diff"),
    *(".pem", ".asc", ".age"),
)


def is_structured(path: str) -> bool:
    return path.lower().endswith(STRUCTURED)


def merge_whole(history: History) -> Merged:
    versions, heads = history.versions, history.heads
    writes = _writes(versions)
    seen = seen_by([version.parents for version in versions], heads)
    holders: dict[str, list[int]] = {}
    for index, version in enumerate(versions):
        holders.setdefault(version.blob, []).append(index)

    standing = (1 << len(heads)) - 1
    for bit, head in enumerate(heads):
        own, write = 1 << bit, writes[head]
        others = standing & ~own
        repeats = any(seen[i] & others and not seen[i] & own for i in holders[versions[head].blob])
        created_empty = not versions[write].parents and not versions[write].size
        if others and (seen[write] & others or repeats or created_empty):
            standing = others
    rivals = sorted(writes[head] for bit, head in enumerate(heads) if standing >> bit & 1)
    if len(rivals) == 1:
        return Merged(rivals[0], ())
    related = history.fork(rivals[:-1], rivals[-1:]).bases
    return Merged(rivals[-1], (Clash("overlap" if related else "both-created", tuple(rivals)),))


def _writes(versions: Sequence[Version]) -> list[int]:
    """For each version, the one that wrote its bytes: an unchanged save writes nothing."""
    writes: list[int] = []
    for index, version in enumerate(versions):
        last = max((writes[parent] for parent in version.parents), default=index)
        writes.append(last if versions[last].blob == version.blob else index)
    return writes
