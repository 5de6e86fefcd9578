"""The versions that decide who can work with whom."""

SpecVersion = tuple[int, int, int]

SPEC_VERSION: SpecVersion = (1, 0, 0)  # the MEMORY_SPEC that this release has rules for
WIRE_VERSION = 1  # messages, commit records and the merge


def spell(version: SpecVersion) -> str:
    return ".".join(map(str, version))


def mismatch(peer: str, theirs: SpecVersion, ours: SpecVersion) -> str | None:
    """Why two nodes cannot work together (§7), or None if they can."""
    if theirs[0] == ours[0]:
        return None
    return (
        f"{peer} runs MEMORY_SPEC {spell(theirs)} and this node runs {spell(ours)}, so they "
        "cannot share a mesh. Bring both to the same major version, then run: loremesh status"
    )
