"""Lets held files go out, at a person's word."""

from protocol.errors import LoremeshError
from protocol.paths import normal
from vault.folder.holds import ACCIDENTS
from vault.folder.states import States

_NOT_A_CHOICE = ("unsyncable", "unreadable", "unwritable", "database", "read-only")


def release(states: States, path: str | None) -> list[str]:
    """Release one held file or, with no path, every held accident. Returns their spellings."""
    if path:
        chosen = [spelling for spelling in states.holds if normal(spelling) == path]
    else:
        chosen = states.all_held_as(*ACCIDENTS)
    if not chosen:
        nothing = f"{path} is not held" if path else "No deletion is held"
        raise LoremeshError(f"{nothing}. See: loremesh held")
    for spelling in chosen:
        if (hold := states.holds[spelling]).kind in _NOT_A_CHOICE:
            raise LoremeshError(f"{path} cannot be released. {hold.reason}")
        states.release(spelling)
    return chosen
