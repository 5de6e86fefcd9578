"""Takes back what one commit did, and keeps what was done since."""

from collections.abc import Iterator, Sequence

from protocol.errors import LoremeshError
from protocol.paths import is_within
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.history.graph import Indexed
from vault.history.lineage import lineage_of
from vault.history.log import change_of
from vault.history.recall import read, recall
from vault.review.diff import Comparison
from vault.review.plan import Plan, Wanted, holding
from vault.review.texts import Splice, can_splice, lines_of, spliced


def undoing(history: History, commit: Indexed, top: str) -> tuple[Plan, list[str]]:
    """The plan for the notes below `top`, and the paths that have changed too much to undo."""
    every = history.versions.get(edit for part in _parts(history, commit) for edit in part.edits)
    carried = {source for edit in every if edit.blob for source in edit.sources}
    paths = {edit.path for edit in every}
    plan: Plan = {}
    arrivals: list[tuple[str, str | None, Note]] = []  # where to, from where, and which version
    left, count = [], 0
    for edit in every:
        source = change_of(history, edit).renamed_from
        home = source if source and source in paths else edit.path  # or it had been put aside
        if edit.moved or not (is_within(edit.path, top) or is_within(home, top)):
            continue
        count += 1
        before, now = recall(history, home, history.versions.get(edit.sources)), _now(history, edit)
        if not edit.blob:
            if before.blob and not now.blob:
                arrivals.append((home, None, before))
        elif not now.blob:
            left += [edit.path] if before.blob else []
        elif not (version := _without(history, before, edit, now)):
            left.append(now.path)
        elif home == edit.path:
            plan[now.path] = Wanted(version)
        else:
            plan[now.path] = Wanted(Note(now.path))
            arrivals.append((home, now.path, version))
            displaced = [e for e in history.versions.get(edit.replaced) if e.id not in carried]
            if (lost := recall(history, edit.path, displaced)).blob:
                arrivals.append((edit.path, None, lost))
    if not count:
        raise LoremeshError(f"That commit did not change {top or 'any note'}. See: loremesh log")
    left += _place(history, plan, arrivals)
    for edit in filter(history.heads.resolved_by, every):
        path = _now(history, edit).path if edit.blob else edit.path
        if path in plan and plan[path].version.blob:
            plan[path] = plan[path]._replace(reopens=edit)
    return plan, sorted(left)


def _parts(history: History, commit: Indexed) -> Iterator[Indexed]:
    """A commit, with the others that were made with it if there was too much for one."""
    yield commit
    for step in (-1, 1):
        seq = commit.seq + step
        while 0 < seq <= history.graph.last_seq():
            if ((other := history.graph.at(seq)).node, other.time) != (commit.node, commit.time):
                break
            yield other
            seq += step


def _now(history: History, edit: Edit) -> Note:
    """The note that an edit changed, wherever it is now."""
    if edit.id in (note := history.notes.get(edit.path)).heads:
        return note
    places = lineage_of(history, [edit]).places
    if not edit.blob and edit.cause == "resolve":  # it lives on under the name that was kept
        places = [place for place in places if place == edit.path]
    return (
        history.notes.get(edit.path if edit.path in places else places[0]) if places else Note("")
    )


def _without(history: History, before: Note, edit: Edit, now: Note) -> Note | None:
    """The note less one edit, or None if the lines that it wrote have been changed since."""
    if now.blob in (edit.blob, before.blob):
        return before
    if before.blob == edit.blob:
        return now
    old, new, current = (lines_of(history, version) for version in (before, edit, now))
    if not before.blob or old is None or new is None or current is None:
        return None
    since, splices = Comparison(new, current), []
    for gone, added in Comparison(old, new).changes():
        place = [since.became[number] for number in added if number in since.became]
        if [current[number] for number in place] != new[added.start : added.stop]:
            return None
        lines, at = old[gone.start : gone.stop], min(place, default=since.gap(added.start))
        if place or current[at : at + len(lines)] != lines:  # or they are back already
            splices.append(Splice(at, place, lines))
    if not can_splice(now.path, current):
        return None
    return holding(now.path, spliced(read(history, now), splices))


def _place(
    history: History, plan: Plan, arrivals: Sequence[tuple[str, str | None, Note]]
) -> list[str]:
    """Add the notes that go back to a path. Returns the paths that other notes have taken."""

    def is_taken(path: str) -> bool:
        return bool(plan[path].version.blob if path in plan else history.notes.get(path).blob)

    refused = []
    while blocked := [arrival for arrival in arrivals if is_taken(arrival[0])]:
        arrivals = [arrival for arrival in arrivals if not is_taken(arrival[0])]
        for path, source, _ in blocked:
            refused.append(path)
            plan.pop(source or "", None)  # so it stays where it is
    plan.update((path, Wanted(version, source)) for path, source, version in arrivals)
    return refused
