"""Who else is in the mesh. It works whether or not the node is running."""

from typing import TYPE_CHECKING

from node.memory.tools.call import Call
from protocol.errors import LoremeshError
from protocol.formats.mentions import mention_finder

if TYPE_CHECKING:
    from protocol.membership import Member


def other_members(call: Call) -> list["Member"]:
    """The members other than this node, by name."""
    if not call.home.roster.exists():
        return []
    from node.mesh.trust.members import load_roster  # slow to import, and most calls need neither
    from node.mesh.trust.tls import load_identity

    try:
        members, me = load_roster(call.home).members, load_identity(call.home).id
    except (LoremeshError, OSError) as error:
        call.warn(f"The members are not known: {error}")
        return []
    others = (member for member in members.values() if member.id != me)
    return sorted(others, key=lambda member: member.name)


def member_meant(call: Call, owner: str, goal: str) -> str | None:
    """The name of another member that a task is for: its owner, or one that its goal mentions."""
    if not (owner or "@" in goal):
        return None
    names = {member.id: member.name for member in other_members(call)}
    meant = mention_finder(names)(f"@{owner.strip().removeprefix('@')} {goal}")
    return min((names[node] for node in meant), default=None)
