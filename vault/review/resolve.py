"""Turns a person's choices between the sides of each clash into the note that they asked for."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from protocol.errors import LoremeshError
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Edit, Note, sources
from vault.history.lineage import lineage_of
from vault.history.recall import keep, read, recall
from vault.merge import frontmatter, json_values
from vault.review import plan
from vault.review.clashes import Clash, Finder, Side, keyed
from vault.review.plan import Outcome, Plan, Wanted, holding
from vault.review.texts import Splice, lines_in, spliced
from vault.review.trace import forks, versions_in

Choice = int | Literal["both"] | None  # a side's number; None leaves the clash as it stands


class Keep(NamedTuple):
    """What to keep. With nothing given, the note stands as it is."""

    pick: Callable[[list[Edit]], Edit | None] | None = (
        None  # at every clash; it gives None for both
    )
    whole: bool = False  # the picked version, in place of the whole note
    choices: Sequence[Choice] | None = None  # one for each clash
    seen: str | None = None  # the `fingerprint` of the clashes that they were made for


def in_conflict(history: History, path: str) -> Note:
    if not (note := history.notes.get(path)).conflicts:
        raise LoremeshError(f"{path} has no conflict. See: loremesh conflicts")
    return note


def fingerprint(note: Note, clashes: Sequence[Clash]) -> str:
    """It changes when a choice would mean something else, and not when other lines are edited."""
    whole = note.blob if any(clash.scope == "file" for clash in clashes) else None
    sides = [[(side.edit.ref, side.lines) for side in clash.sides] for clash in clashes]
    return hashlib.sha256(repr((whole, note.conflicts, sides)).encode()).hexdigest()[:16]


def resolve(history: History, author: Author, path: str, asked: Keep) -> Outcome:
    note = in_conflict(history, path)
    wanted = outcome(history, note, asked)
    plan.require_bytes(history, wanted, steps := plan.steps(history, wanted))
    with history.index.transaction():
        # Even a note that stays as it is gets an edit, which tells every node that this is settled.
        version = wanted.pop(path, Wanted(note)).version
        keep(history, version)
        own = author.change(note, version.blob, version.size, cause="resolve")
        others = plan.changes(history, author, wanted, "resolve")
        commit = plan.commit(history, author, [[own, *chain.from_iterable(others)]])
    return Outcome([step.path for step in steps], steps, commit)


def outcome(history: History, note: Note, asked: Keep, found: list[Clash] | None = None) -> Plan:
    """What the note, and any that has its other name, would become. `found` is its clashes."""
    if not asked.pick and asked.choices is None:
        return {}
    picked = asked.pick(_contenders(history, note)) if asked.pick else None
    if asked.whole:
        if not picked:
            raise LoremeshError("--whole takes one node's version, so give --keep NODE.")
        if not any(conflict.kind == "path" for conflict in note.conflicts):
            return {note.path: Wanted(picked.as_note)}
    clashes = Finder(history, note).all() if found is None else found
    choices = [_taking(clash, picked) for clash in clashes] if asked.pick else asked.choices or ()
    if asked.seen not in (None, fingerprint(note, clashes)):
        raise LoremeshError(f"The conflict in {note.path} has changed. Look at it again.")
    if len(choices) != len(clashes) or not all(map(_fits, choices, clashes)):
        raise LoremeshError(f"Those choices do not fit the {len(clashes)} clashes in {note.path}.")
    version = _chosen(history, note, clashes, choices)
    for clash, choice in zip(clashes, choices, strict=True):
        if clash.scope == "name" and isinstance(choice, int):
            return _under_one_name(history, note, version, clash.sides[choice].edit, asked.whole)
    return {note.path: Wanted(version)}


def _contenders(history: History, note: Note) -> list[Edit]:
    """The versions that clashed, and what their nodes had saved on top when they met."""
    listed = [edit for conflict in note.conflicts for edit in versions_in(history, conflict)]
    nodes = {edit.node for edit in listed}
    heads = (head for fork in forks(history, note) for head in fork if not head.conflicts)
    return sorted({*listed, *(h for h in heads if h.node in nodes)}, key=lambda edit: edit.order)


def _taking(clash: Clash, picked: Edit | None) -> Choice:
    """That version's side or else its node's. A clash between two others stays as it is."""
    if not picked:
        return "both"
    own = [number for number, side in enumerate(clash.sides) if side.edit.node == picked.node]
    return max(own, key=lambda n: (clash.sides[n].edit == picked, n), default=None)


def _fits(choice: Choice, clash: Clash) -> bool:
    return not isinstance(choice, int) or 0 <= choice < len(clash.sides)


def can_keep_both(clash: Clash) -> bool:
    """Two files keep their two names, and an edit is all that there is to keep of a deletion."""
    contents = {side.edit.blob for side in clash.sides} - {None}
    return clash.scope in ("lines", "name") or (clash.scope == "file" and len(contents) < 2)


def _chosen(
    history: History, note: Note, clashes: Sequence[Clash], choices: Sequence[Choice]
) -> Note:
    changed = []
    for clash, choice in zip(clashes, choices, strict=True):
        if choice == "both" and not can_keep_both(clash):
            raise LoremeshError(f"{note.path} is not a text note, so keep one node's version.")
        if choice not in (None, len(clash.sides) - 1) and clash.scope != "name":
            changed.append((clash, clash.sides[choice] if isinstance(choice, int) else None))
    for clash, side in changed:
        if clash.scope == "file" and side:
            return side.edit.as_note
    if keys := [(clash.key, side) for clash, side in changed if clash.scope == "key" and side]:
        return holding(note.path, _with_values(read(history, note), keys))
    if not (changed := [(clash, side) for clash, side in changed if clash.scope == "lines"]):
        return note
    lines = lines_in(data := read(history, note)) or []
    splices = (
        [Splice(clash.at, clash.place, side.lines)] if side else _both(clash, lines)
        for clash, side in changed
    )
    return holding(note.path, spliced(data, (splice for some in splices for splice in some)))


def _both(clash: Clash, lines: list[bytes]) -> list[Splice]:
    """What stands, and below it each other side's lines, unless they were put there by hand."""
    if clash.holds_both:
        return []
    end = clash.place[-1] + 1 if clash.place else clash.at
    entries, there = frontmatter.split(lines), set(filter(bytes.strip, clash.sides[-1].lines))
    splices = []
    for side in clash.sides[:-1]:
        count = len(side.lines)
        if side.lines in (tuple(lines[end : end + count]), tuple(lines[: clash.at][-count:])):
            continue
        added = list(side.lines)
        if 0 < end < frontmatter.length(entries):
            added = _without_second_keys(side.lines, entries)
        elif not entries and not clash.at and (top := frontmatter.length(frontmatter.split(added))):
            splices.append(Splice(0, (), added[:top]))
            added = added[top:]
        splices.append(Splice(end, (), [line for line in added if line not in there]))
        there.update(filter(bytes.strip, added))
    return splices


def _without_second_keys(lines: Sequence[bytes], entries: frontmatter.Entries) -> list[bytes]:
    """A key can have one value, so another becomes a comment. `entries` gains the new keys."""
    added: list[bytes] = []
    for key, entry in keyed(lines).items():
        if key not in entries:
            added += entries.setdefault(key, entry)
        elif entry != entries[key]:
            added += (b"# " + line for line in entry)
    return added if keyed(lines) else list(lines)


def _with_values(data: bytes, keys: Sequence[tuple[tuple[str, ...], Side]]) -> bytes:
    whole = json_values.parse(data)
    for (*way, last), side in keys:
        value = whole
        for key in way:
            value = value.get(key, {})
        if side.lines:
            value[last] = json_values.parse(side.lines[0])
        else:
            value.pop(last, None)
    return json_values.render(whole, data)


def _named(history: History, edit: Edit) -> Note:
    """The note that a version in a `path` conflict has become. It has no blob if it is gone."""
    places = map(history.notes.get, lineage_of(history, [edit]).places)
    for candidate in sorted(places, key=lambda place: place.path != edit.path):
        heads = history.versions.get(candidate.heads)
        if candidate.path == edit.path or any(h.moves.startswith(edit.moves) for h in heads):
            return candidate
    return Note(edit.path)


def _under_one_name(history: History, note: Note, version: Note, edit: Edit, whole: bool) -> Plan:
    """Keep the name that an edit gave. A note that was renamed twice keeps the edits to both."""
    clash = next(conflict for conflict in note.conflicts if conflict.kind == "path")
    kept = _named(history, edit)
    if not kept.blob and history.notes.get(kept.path).blob:
        raise LoremeshError(f"Another note is called {kept.path} now, so that name cannot be kept.")
    wanted: Plan = {}
    same: set[int] = set()  # the heads of the same note, under any name
    for other in versions_in(history, clash):
        is_same = other.birth == edit.birth
        is_rival = is_same or other.path.casefold() == edit.path.casefold()
        if is_rival and (rival := _named(history, other)).blob:
            wanted[rival.path] = Wanted(Note(rival.path))
            same.update(rival.heads if is_same else ())
    result = (version if kept.path == note.path else kept) if kept.blob else edit.as_note
    if not whole and same - set(kept.heads):
        heads = sources(history.versions.get(sorted(same)))
        finder = Finder(history, merged := recall(history, kept.path, heads))
        clashes = finder.combined(list(finder.of_merge(heads)))
        result = _chosen(history, merged, clashes, [_taking(each, edit) for each in clashes])
    return plan.propose(history, wanted | {kept.path: Wanted(result)}).plan
