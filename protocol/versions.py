"""The versions that decide who can work with whom."""

SpecVersion = tuple[int, int, int]

SPEC_VERSION: SpecVersion = (1, 0, 0)  # the MEMORY_SPEC that this release has rules for
RELEASE = "0.2.0"
LINK_VERSION = 2  # messages. Nodes that differ do not sync
RECORD_VERSION = 2  # what a commit records. Every released one stays readable
MERGE_VERSION = 2  # how heads settle. Nodes that differ do not sync, and an upgrade settles again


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


def which_to_upgrade(peer: str, link: int, merge: int = MERGE_VERSION) -> str | None:
    """Why a peer with these versions and this node cannot sync, or None if they can."""
    theirs, ours = (link, merge), (LINK_VERSION, MERGE_VERSION)
    if theirs == ours:
        return None
    age, where = ("an older", peer) if theirs < ours else ("a newer", "this node")
    return (
        f"{peer} runs {age} Loremesh than this node ({RELEASE}), so they do not sync. "
        f"Upgrade Loremesh on {where}. Edits made meanwhile are kept, and merge afterwards."
    )
