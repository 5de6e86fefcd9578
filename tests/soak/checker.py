"""Sets the ledger beside how each node ended. It is pure, and knows nothing of how sync works."""

import time
from collections import Counter, defaultdict
from typing import NamedTuple

from tests.soak.clashes import WHOLE_NOTE_CLASHES, beaten_notes, lost_to_clashes
from tests.soak.ledger import LOGS, MARKER, MEDIA, NOTES, PRIVATE, WITH_SECRETS, lines_in, titles_in

_RESTING_CPU_SHARE = 0.02
_PACKETS_PER_LINK, _SECONDS_PER_HEARTBEAT = 4, 20
# Only these keep a note under two names.
_COPYING_CONFLICTS = ("path", "edit-delete")
_JOINING_CONFLICTS = (*WHOLE_NOTE_CLASHES, "path")


class Problem(NamedTuple):
    kind: str
    detail: str


def check(ledger, endings):
    """`endings` is by node. The first stands for the vault, which the others must equal."""
    first = next(iter(endings.values()))
    return [
        *_differences(endings),
        *_lost(ledger, endings),
        *_doubled(ledger, first),
        *_misplaced(ledger, first),
        *_mixed(ledger, first),
        *_garbled(ledger, first),
        *_leaks(ledger, endings),
        *unrest({name: ending.rest for name, ending in endings.items()}),
    ]


def shared(files):
    """Private copies stay in their own node's folder."""
    return {path: data for path, data in files.items() if not path.startswith(PRIVATE)}


def fates(ledger, endings):
    """A log is only ever appended to, so a conflict is no excuse for a line missing there."""
    first = next(iter(endings.values()))
    present, listed = first.lines, lost_to_clashes(ledger, first)
    replicated = set().union(*(ending.lines_in_git for ending in endings.values()))

    def fate(line, save):
        if line in present:
            return "in the vault"
        if line in ledger.removed:
            return "knowingly removed"
        if line in listed and not save.path.startswith(LOGS):
            return "in a listed conflict"
        if line in ledger.on_lost_disk and line not in replicated:
            return "only on a disk that was replaced"
        return "lost"

    return {line: fate(line, save) for line, save in ledger.saved.items()}


def unrest(rests):
    for name, rest in rests.items():
        allowed = len(rests) * _PACKETS_PER_LINK * (1 + rest.seconds / _SECONDS_PER_HEARTBEAT)
        is_busy = rest.cpu_share > _RESTING_CPU_SHARE or rest.packets > allowed
        if rest.commits or rest.files_touched or is_busy:
            yield Problem("restless", f"{name}: {rest}")


def _differences(endings):
    (reference, first), *_ = endings.items()
    for name, ending in endings.items():
        if paths := sorted(dict(shared(ending.files).items() ^ shared(first.files).items())):
            yield Problem("unequal", f"{name} and {reference} differ in {paths[:5]}")
        if ending.tree != first.tree:
            yield Problem("unequal", f"{name} and {reference} report different trees")
        if _listing(ending) != _listing(first):
            yield Problem("unequal", f"{name} and {reference} list different conflicts")
        if stuck := [path for path in ending.held if not path.startswith(PRIVATE)]:
            yield Problem("held", f"{name} holds back {stuck[:5]}")
        if ending.damage:
            yield Problem("damaged", f"git fsck on {name}: {ending.damage}")


def _listing(ending):
    return sorted((c.path, c.kind, sorted(c.versions)) for c in ending.conflicts)


def _lost(ledger, endings):
    for line, fate in fates(ledger, endings).items():
        if fate == "lost":
            stored = sum(line in ending.lines_in_git for ending in endings.values())
            story = f"{_story(ledger.saved[line])}; in the history of {stored} nodes"
            yield Problem("lost", f"{line.decode()} ({story})")


def _doubled(ledger, ending):
    """A line that a restored node commits again may stay twice, but not in a plain log.

    Elsewhere the lines around it may have changed, or its version be erased. Then nothing shows
    that it is a repeat, and the merge keeps both.
    """
    places = defaultdict(Counter)
    for path, data in ending.files.items():
        is_plain = path.startswith(LOGS) and path not in WITH_SECRETS
        for line, count in Counter(lines_in(data)).items():
            is_excused = count == 2 and line in ledger.committed_twice and not is_plain
            places[line][path] = 1 if is_excused else count
    flagged = defaultdict(set)
    for conflict in ending.conflicts:
        for line in conflict.lines if conflict.kind in _COPYING_CONFLICTS else ():
            flagged[line].add(conflict.path)
        # Two notes that became one may be renamed apart as each, and both names keep that listing.
        data = ending.files.get(conflict.path, b"")
        if conflict.kind == "both-created" and len(titles_in(data)) > 1:
            for line in lines_in(data):
                flagged[line].add(conflict.path)
    for line, counts in places.items():
        if max(counts.values()) > 1 or len(counts.keys() - flagged[line]) > 1:
            yield Problem("doubled", f"{line.decode()} is in {dict(counts)}")


def _misplaced(ledger, ending):
    """A line belongs with the title that it was saved under. Only notes are ever renamed."""
    present = ending.lines
    for path, data in ending.files.items():
        titles = titles_in(data) | (_titles_taken_over(ledger, ending, path) - present)
        for line in filter(ledger.saved.__contains__, lines_in(data)):
            save = ledger.saved[line]
            has_moved = path != save.path and not save.path.startswith(NOTES)
            if has_moved or (save.titles and save.titles.isdisjoint(titles)):
                yield Problem("misplaced", f"{line.decode()} ({_story(save)}) is in {path}")


def _titles_taken_over(ledger, ending, path):
    """Of the notes whose place this file took. Once they are gone, their edits may land here.

    It won a listed clash with them, or was made where they were deleted, which is a rewrite.
    """
    listed = (conflict for conflict in ending.conflicts if conflict.path == path)
    beaten = b"".join(text for conflict in listed for text in beaten_notes(conflict, ending))
    made_at = _first_names(ledger, titles_in(ending.files[path]))
    deleted = b"".join(line for line, save in ledger.removed.items() if save.path in made_at)
    return titles_in(beaten + deleted)


def _mixed(ledger, ending):
    """Notes share a file only if they were made under one name, or a conflict there names them."""
    for path, data in ending.files.items():
        listed = (conflict for conflict in ending.conflicts if conflict.path == path)
        named = set().union(*(c.lines for c in listed if c.kind in _JOINING_CONFLICTS))
        names = _first_names(ledger, titles_in(data))
        if len(names) > 1 and names - _first_names(ledger, titles_in(data) & named):
            yield Problem("mixed", f"{path} holds the notes that were made as {sorted(names)}")


def _first_names(ledger, titles):
    return {ledger.saved[title].path for title in titles if title in ledger.saved}


def _garbled(ledger, ending):
    for path, data in ending.files.items():
        if path.startswith(MEDIA) and data not in ledger.attachments:
            yield Problem("garbled", f"{path} is no attachment that was saved")


def _leaks(ledger, endings):
    for name, ending in endings.items():
        for marker in ending.markers_in_git:
            yield Problem("leaked", f"{_story(ledger.markers[marker])} is in {name}'s git objects")
        in_folder = {marker for data in ending.files.values() for marker in MARKER.findall(data)}
        for marker in in_folder | ending.markers_in_home:
            if ledger.markers[marker].node != name:
                yield Problem("leaked", f"{_story(ledger.markers[marker])} is on {name}'s disk")


def _story(save):
    return f"{save.action} by {save.node} at {clock(save.at)} to {save.path}"


def clock(moment):
    return f"{time.strftime('%H:%M:%S', time.localtime(moment))}.{int(moment % 1 * 1000):03}"
