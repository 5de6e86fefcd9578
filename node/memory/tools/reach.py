"""Private memory beyond the spec's files, and telling the caller what is out of reach."""

from collections.abc import Mapping

from node.memory.connect.own_memory import memory_folders
from node.memory.search.shelves import Elsewhere
from node.memory.tools.call import Call
from protocol.errors import LoremeshError, explain

NAMED = 10  # files that one reply names as out of reach; the rest are counted


def own_folders(call: Call) -> Elsewhere:
    """The memory folders of connected agents. Settings that cannot be read are a warning."""
    try:
        return memory_folders(call.home)
    except (LoremeshError, OSError) as error:
        cause = explain(error) if isinstance(error, OSError) else error
        call.warnings.append(f"Claude Code's own memory is left out. {cause}")
        return {}


def warn_of(call: Call, outcome: str, problems: Mapping[str, str]) -> None:
    """Name each file with its problem, those at the top of the workspace first."""
    names = sorted(problems, key=lambda name: (name.count("/"), name))
    call.warnings += [f"{outcome}: {name} ({problems[name]})." for name in names[:NAMED]]
    if len(names) > NAMED:
        call.warnings.append(f"{outcome}: {len(names) - NAMED} more.")
