"""Chooses the blobs to fetch next."""

from collections.abc import Collection, Container, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from protocol import limits
from vault.exchange.blobs import Wanted
from vault.history.commits import History
from vault.store.missing import Missing, Need

_SPARE_BYTES = 256 * limits.MIB  # old versions never take the last of the disk


class Round(NamedTuple):
    wanted: list[Wanted]
    is_deferring: bool = False  # some must wait for room, or for the rest of history


class Terms(NamedTuple):
    """What one fetching task can take on."""

    taken: Collection[str] = ()  # by other tasks
    lacked: Container[str] = ()  # by the peer
    asked: Collection[str] = ()  # someone waits for these, so they come first
    begun: str | None = None  # the blob that it is in the middle of
    largest: int = limits.FILE_BYTES


def choose(history: History, terms: Terms) -> Round:
    """The blobs for one round: several that fit in it, or one that takes many."""
    store, missing = history.objects.store, history.objects.missing
    asked = [(blob, size, Need.MERGE) for blob, size in missing.among(terms.asked).items()]
    erased = history.erasures.among(terms.asked)
    asked = [row for row in asked if row[0] not in erased]
    chosen: dict[str, Wanted] = {}
    room, total, is_deferring = store.room(), 0, False
    for blob, size, need in chain(asked, missing.wanted()):
        if blob in terms.taken or blob in terms.lacked or blob in chosen or size > terms.largest:
            continue
        spare = _SPARE_BYTES if need == Need.PAST and size > limits.SMALL_BYTES else 0
        if size + spare > room - total and (chosen or not store.has_room_for(blob, size + spare)):
            is_deferring = True
        elif chosen and (total + size > limits.ROUND_BYTES or len(chosen) == limits.ASKED_BLOBS):
            break
        else:
            chosen[blob], total = Wanted(blob, size, Need(need)), total + size
    if (begun := _still_wanted(missing, terms)) and begun.blob not in chosen:
        # To take it up again means hashing what it has, so it yields only if it is not current.
        is_outranked = begun.need == Need.PAST and any(w.need > Need.PAST for w in chosen.values())
        chosen = chosen if is_outranked else {begun.blob: begun}
    wanted = list(_with_likes(history, chosen.values(), terms.taken))
    return Round(wanted, is_deferring or bool(chosen and not wanted))


def _still_wanted(missing: Missing, terms: Terms) -> Wanted | None:
    if (blob := terms.begun) and blob not in terms.lacked and (row := missing.row(blob)):
        need = Need.MERGE if blob in terms.asked else Need(row[1])
        return Wanted(blob, row[0], need) if need > Need.NONE else None
    return None


def _with_likes(
    history: History, chosen: Iterable[Wanted], taken: Collection[str]
) -> Iterator[Wanted]:
    """Give each large blob the versions to share with. Of one note's, only the first comes now.

    One with nothing to share also waits for a version that another task is fetching.
    """
    origins, sizes = set(), history.objects.missing.among(taken) if taken else {}
    large = (blob for blob, size in sizes.items() if size > limits.SMALL_BYTES)
    coming = {edit.origin for edit in map(history.versions.with_blob, large) if edit}
    for want in chosen:
        if want.size <= limits.SMALL_BYTES or not (edit := history.versions.with_blob(want.blob)):
            yield want
        elif edit.origin not in origins:
            origins.add(edit.origin)
            near = history.versions.blobs_here_near(edit, limits.LIKE_BLOBS)
            like = tuple(filter(history.objects.store.large.has, near))
            if like or edit.origin not in coming:
                yield want._replace(like=like)


def why_absent(history: History, blobs: Collection[str]) -> str:
    """Tell the user about versions that were asked for and could not be fetched."""
    edit = history.versions.with_blob(blob := min(blobs))
    what = f"That version of {edit.path}" if edit else "That version"
    what += f" (and {len(blobs) - 1} more)" if len(blobs) > 1 else ""
    if history.erasures.among([blob]):
        return f"{what} was erased. See: loremesh log"
    size, need = history.objects.missing.row(blob) or (0, Need.NONE)
    if not history.objects.store.has_room_for(blob, size):
        return f"{what} is not on this node, and the disk is too full to fetch it."
    if need >= Need.HEAD:
        return f"{what} has not come yet, and no connected member has it."
    return (
        f"{what} is gone: it was pruned here or never fetched, and no connected member has it. "
        "A member that is offline may."
    )
