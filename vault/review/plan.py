"""What a restore, an undo or a resolution will do: first as steps to show, then as edits."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from protocol.commits import Cause, Change, object_id
from protocol.paths import folders_of
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.history.recall import Recalled, keep
from vault.history.settle import beside


class Wanted(NamedTuple):
    version: Note  # without a blob, the path is to be empty
    source: str | None = None  # the path that the note is at now, if it is to move
    reopens: Edit | None = None  # a resolution, whose conflicts are to be listed again


Plan = dict[str, Wanted]


class Step(msgspec.Struct, frozen=True, omit_defaults=True):
    path: str
    action: Literal["create", "change", "rename", "delete"]
    renamed_from: str | None = None


class Outcome(msgspec.Struct):
    restored: list[str]  # every path that changes
    steps: list[Step]
    commit: str | None = None  # to undo it by
    left: Sequence[str] = ()
    seen: str | None = None


class Proposal(NamedTuple):
    plan: Plan
    steps: list[Step]
    left: Sequence[str] = ()  # the paths that an undo leaves alone, as they have changed since

    @property
    def paths(self) -> set[str]:
        return {path for step in self.steps for path in (step.path, step.renamed_from) if path}

    @property
    def seen(self) -> str:
        """Names these steps, so that a person's yes covers no others."""
        return hashlib.sha256(msgspec.json.encode(self.steps)).hexdigest()[:16]

    def unmade(self) -> Outcome:
        return Outcome(sorted(self.paths), self.steps, None, self.left, self.seen)


def propose(history: History, plan: Plan, left: Sequence[str] = ()) -> Proposal:
    plan = _with_room(history, plan)
    return Proposal(plan, steps(history, plan), left)


def holding(path: str, data: bytes) -> Recalled:
    return Recalled(path, object_id("blob", data), len(data), data=data)


def _with_room(history: History, plan: Mapping[str, Wanted]) -> Plan:
    """The plan, with a file put beside a folder of its name, so that neither ends the other."""
    notes, roomy = history.notes, dict(plan)

    def stays(note: Note) -> bool:
        return bool(plan[note.path].version.blob if note.path in plan else note.blob)

    def free_name(path: str) -> str:
        while notes.get(path := beside(path)).blob or path in roomy:
            pass
        return path

    arriving = [path for path, wanted in plan.items() if wanted.version.blob]
    for path in arriving:
        if any(stays(note) for note in notes.under(path) if note.path != path):
            roomy[free_name(path)] = roomy.pop(path)
    for folder in {folder for path in arriving for folder in folders_of(path)}:
        if folder not in plan and (file := notes.get(folder)).blob:
            roomy[free_name(folder)] = Wanted(file, folder)
            roomy[folder] = Wanted(Note(folder))
    return roomy


def steps(history: History, plan: Mapping[str, Wanted]) -> list[Step]:
    """By path. A note moves only to an empty path, and from one that is left empty."""
    now = {path: history.notes.get(path).blob for path in plan}
    leaving = {path for path, wanted in plan.items() if now[path] and not wanted.version.blob}
    found = []
    for path, (version, source, reopens) in plan.items():
        if version.blob and not now[path] and source in leaving:
            leaving.remove(source)
            found.append(Step(path, "rename", source))
        elif version.blob and (version.blob != now[path] or reopens):
            found.append(Step(path, "change" if now[path] else "create"))
    return sorted(found + [Step(path, "delete") for path in leaving], key=lambda step: step.path)


def require_bytes(history: History, plan: Mapping[str, Wanted], steps: Sequence[Step]) -> None:
    """Raise MissingBytesError rather than make current a version that no member may have."""
    versions = (plan[step.path].version for step in steps)
    stored = (v for v in versions if not (isinstance(v, Recalled) and v.data is not None))
    history.objects.require(version.blob for version in stored if version.blob)


def commit(history: History, author: Author, groups: Sequence[Sequence[Change]]) -> str | None:
    """Commit, and return the id of the first commit that this took."""
    notes = author.commit(groups, {}) if groups else []
    return history.versions.get(notes[0].heads)[0].commit if notes else None


def changes(
    history: History, author: Author, plan: Mapping[str, Wanted], cause: Cause
) -> list[list[Change]]:
    """The edits that carry out a plan, in the groups to commit. Call it in a transaction."""
    groups = []
    for step in steps(history, plan):
        note, version = history.notes.get(step.path), plan[step.path].version
        keep(history, version)
        if step.renamed_from and version.blob:
            source = history.notes.get(step.renamed_from)
            move = author.move(source, note, version.blob, version.size, author.clock())
            groups.append(
                [replace(change, cause=cause) for change in (move, author.vacate(source))]
            )
        else:
            groups.append([author.change(note, version.blob, version.size, cause=cause)])
        if undone := plan[step.path].reopens:
            conflicts = (*groups[-1][0].conflicts, *history.heads.resolved_by(undone))
            groups[-1][0] = replace(groups[-1][0], conflicts=conflicts, reopens=undone.ref)
    return groups
