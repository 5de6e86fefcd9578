"""Commits as nodes exchange them: ordinary git commits with a record in one extra header."""

import hashlib
import re
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from protocol import limits, sshsig
from protocol.errors import PeerError
from protocol.obsidian import is_setting
from protocol.paths import normal, note_fault, path_fault
from protocol.signing import Identity, node_id
from protocol.versions import RECORD_VERSION

ObjectId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{40}\Z")]
Nanoseconds = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
EditRef = tuple[ObjectId, str]  # a commit, and a path that it changed
ConflictKind = Literal[
    "overlap", "both-created", "edit-delete", "path", "join", "stale-save", "lost"
]
SpanKind = Literal["keep", "edit", "rewrite", "new"]
Cause = Literal["save", "restore", "resolve", "upgrade", "erase", "lost"]
Index = Annotated[int, msgspec.Meta(ge=0, le=2**31)]
SECOND = 10**9


class Conflict(msgspec.Struct, frozen=True, order=True, array_like=True):
    kind: ConflictKind
    versions: Annotated[tuple[EditRef, ...], msgspec.Meta(min_length=1)]


class Span(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """An operation: where the next lines of a blob came from. It holds no text.

    Lines were kept, edited, rewritten past recognition, or are new. What no span takes is deleted.
    """

    kind: SpanKind
    count: Annotated[int, msgspec.Meta(ge=1, le=2**31)]
    start: Index | None = None  # their first line in the parent, if they are not new
    parent: Index = 0  # counting the parents that give it bytes
    moved: bool = False


Operations = Annotated[tuple[Span, ...], msgspec.Meta(max_length=limits.CHANGE_OPERATIONS)]


class Change(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    path: str
    blob: ObjectId | None = None  # None deletes
    size: Annotated[int, msgspec.Meta(ge=0, le=limits.FILE_BYTES)] = 0
    saved: Nanoseconds = 0
    parents: tuple[EditRef, ...] = ()  # the edits that the bytes on disk came from
    conflicts: tuple[Conflict, ...] = ()  # unresolved ones that it builds on
    resolves: tuple[Conflict, ...] = ()
    moved: bool = False  # a deletion that is the old half of a rename
    joined: bool = False  # a joiner's file that differs from the mesh's
    operations: Operations = ()  # with none, it replaces all
    replaces: tuple[EditRef, ...] = ()  # heads at this path that it ends, but does not come from
    lacks: tuple[EditRef, ...] = ()  # versions whose lines it may have dropped unawares
    anew: bool = False  # it has no parents, though its author knew of an earlier note at this path
    cause: Cause = "save"
    guessed: bool = False  # its author had lost history, so it may repeat others' edits
    reopens: EditRef | None = None  # a resolution that it undoes, whose conflicts count again


class Derived(msgspec.Struct, frozen=True, array_like=True):
    """Operations for an edit of record version 1, which has none of its own."""

    edit: EditRef
    operations: Operations


class Erased(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A blob that every member drops, and where it holds the erased text, if that is a text."""

    blob: ObjectId
    start: Index = 0
    length: Index = 0


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    version: int = msgspec.field(name="wire")
    time: Nanoseconds
    changes: Annotated[tuple[Change, ...], msgspec.Meta(max_length=limits.COMMIT_CHANGES)]
    name: Annotated[str, msgspec.Meta(max_length=limits.NODE_NAME_CHARS)] = ""
    derived: tuple[Derived, ...] = ()
    removed_folders: Annotated[tuple[str, ...], msgspec.Meta(max_length=limits.COMMIT_CHANGES)] = ()
    erased: Annotated[tuple[Erased, ...], msgspec.Meta(max_length=limits.ERASED_BLOBS)] = ()
    erased_path: str | None = None  # if they are the past versions of this note or folder
    # Edits whose bytes no member has, so that no merge waits for them.
    lost: Annotated[tuple[EditRef, ...], msgspec.Meta(max_length=limits.COMMIT_CHANGES)] = ()


class Commit(msgspec.Struct, frozen=True):
    """Its tree is its first parent's with the record's changes applied.

    A signed commit's changes are edits. An unsigned one is a merge, which only joins history.
    """

    id: str
    raw: bytes
    tree: str
    parents: tuple[str, ...]
    record: Record
    key: bytes | None

    @property
    def author(self) -> str | None:
        return node_id(self.key) if self.key else None


_HEAD = re.compile(rb"tree ([0-9a-f]{40})\n((?:parent [0-9a-f]{40}\n)*)")
_REST = re.compile(
    rb"author (?P<who>[^<>\n]+ <[0-9a-z]+@loremesh> (?:0|[1-9][0-9]{0,10}) \+0000)\n"
    rb"committer (?P=who)\n"
    rb"loremesh (?P<record>[^\n]+)\n"
    rb"(?P<signature>gpgsig [^\n]+\n(?: [^\n]+\n)+)?\n"
)
_decode_record = msgspec.json.Decoder(Record).decode


def object_header(kind: str, size: int) -> bytes:
    return b"%b %d\0" % (kind.encode(), size)


def object_id(kind: str, data: bytes) -> str:
    digest = hashlib.sha1(object_header(kind, len(data)))
    digest.update(data)
    return digest.hexdigest()


def _headers(tree: str, parents: Sequence[str], name: str, address: str, time: int) -> bytes:
    name = re.sub(r"[<>\0-\x1f]", "_", name)
    who = f"{name} <{address}@loremesh> {time // SECOND} +0000"
    lines = [f"tree {tree}", *(f"parent {p}" for p in parents), f"author {who}", f"committer {who}"]
    return "\n".join([*lines, ""]).encode()


def write_commit(
    tree: str, parents: Sequence[str], record: Record, summary: str, identity: Identity | None
) -> Commit:
    address = identity.id if identity else "merge"
    headers = _headers(tree, parents, record.name or "Loremesh", address, record.time)
    headers += b"loremesh %b\n" % msgspec.json.encode(record)
    message = b"\n%b\n" % re.sub(r"[\0-\x1f\x7f-\x9f]", "?", summary).encode()
    if identity:
        headers += b"gpgsig %b\n" % sshsig.sign(identity, headers + message).replace(b"\n", b"\n ")
    raw, key = headers + message, identity.public_key if identity else None
    return Commit(object_id("commit", raw), raw, tree, tuple(parents), record, key)


def write_snapshot(tree: str, parents: Sequence[str], time: int) -> bytes:
    """A commit with no record, for stock git to check out. It is never sent to a peer."""
    return _headers(tree, parents, "Loremesh", "merge", time) + b"\nMerge\n"


def is_snapshot(raw: bytes) -> bool:
    return b"\nloremesh " not in raw


def read_links(raw: bytes) -> tuple[str, tuple[str, ...]]:
    """A commit's tree and parents, unchecked."""
    if not (head := _HEAD.match(raw)):
        raise PeerError("a commit is malformed")
    return head[1].decode(), tuple(head[2].decode().split()[1::2])


def read_commit(raw: bytes) -> Commit:
    """Apply every rule that needs no history."""
    head = _HEAD.match(raw) if len(raw) <= limits.COMMIT_BYTES and b"\0" not in raw else None
    if not (rest := head and _REST.match(raw, head.end())):
        raise PeerError("a commit is malformed or too large")
    key = None
    if signature := rest["signature"]:
        payload = raw[: rest.start("signature")] + raw[rest.end("signature") :]
        key = sshsig.signing_key(signature[len("gpgsig ") : -1].replace(b"\n ", b"\n"), payload)
    try:
        record = _decode_record(rest["record"])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise PeerError(f"a commit's record is malformed: {error}") from None
    if not 1 <= record.version <= RECORD_VERSION:
        raise PeerError(f"a commit has record version {record.version}. Upgrade Loremesh")
    if len({change.path for change in record.changes}) < len(record.changes):
        raise PeerError("a commit changes one path twice")
    for change in record.changes:
        _check_path(change.path, path_fault(change.path))
        paths = {change.path, *(path for _, path in change.parents)}
        if len(paths) > 1 and any(map(is_setting, paths)):
            raise PeerError("a commit renames one of Obsidian's settings")
    for folder in record.removed_folders:
        _check_path(folder, note_fault(folder))
    return Commit(object_id("commit", raw), raw, *read_links(raw), record, key)


def _check_path(path: str, fault: str | None) -> None:
    if fault:
        raise PeerError(f"a commit holds {path[:200]!r}, but {fault}")
    if normal(path) != path:
        raise PeerError(f"a commit holds {path[:200]!r}, which is not in NFC")
