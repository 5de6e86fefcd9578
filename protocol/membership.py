"""The roster: signed records that decide who is a member."""

import copy
import hashlib
from collections.abc import Iterable
from typing import Annotated

import msgspec

from protocol import limits
from protocol.errors import LoremeshError, PeerError
from protocol.signing import Identity, Signed

NodeId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}\Z")]
RecordId = NodeId
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=limits.NODE_NAME_CHARS)]


class Admission(msgspec.Struct, frozen=True, tag="admission", omit_defaults=True):
    mesh: NodeId  # the founder's id; the founder admits itself
    node: NodeId
    name: Name
    certificate: Annotated[bytes, msgspec.Meta(max_length=1024)]
    read_only: bool = False


class Removal(msgspec.Struct, frozen=True, tag="removal"):
    mesh: NodeId
    node: NodeId
    # The records by the removed key that stay valid.
    keep: Annotated[frozenset[RecordId], msgspec.Meta(max_length=2 * limits.ROSTER_RECORDS)]


class Rename(msgspec.Struct, frozen=True, tag="rename"):
    mesh: NodeId
    name: Name
    serial: int


Record = Admission | Removal | Rename
_BYTES_PER_KEPT = 35


class Member(msgspec.Struct, frozen=True):
    id: str
    name: str
    certificate: bytes
    read_only: bool = False


class _Entry(msgspec.Struct, frozen=True):
    id: str
    signer: str
    record: Record
    signed: Signed
    size: int

    @property
    def is_about_its_signer(self) -> bool:
        """Whether it renames its signer or has it leave, which a read-only member may do too."""
        is_leaving = isinstance(self.record, Removal) and self.record.node == self.signer
        return is_leaving or isinstance(self.record, Rename)


def open_record(signed: Signed) -> Record:
    record: Record = signed.open("roster", Record)  # type: ignore[arg-type]
    return record


def _id_of(signed: Signed) -> str:
    return hashlib.sha256(signed.signature).hexdigest()[:32]


def check_name(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= limits.NODE_NAME_CHARS):
        raise LoremeshError(
            f"{name!r} cannot be a node's name. Use 1 to {limits.NODE_NAME_CHARS} printable "
            "characters."
        )
    return name


class Roster:
    """Records are kept in the order seen, which decides only between removals of each other."""

    def __init__(self, mesh: str, records: Iterable[Signed] = ()) -> None:
        self.mesh = mesh
        self._entries: dict[str, _Entry] = {}
        self._counted: dict[str, _Entry] = {}  # those that are not void
        self.known: dict[str, Member] = {}  # everyone ever admitted, whose past work stays
        self.members: dict[str, Member] = {}
        self.disputes: list[tuple[str, str]] = []  # (kept, removed): each removed the other
        self.add(records)

    @classmethod
    def found(cls, identity: Identity, name: str, certificate: bytes) -> "Roster":
        admission = Admission(identity.id, identity.id, name, certificate)
        return cls(identity.id, [identity.sign("roster", admission)])

    @property
    def records(self) -> list[Signed]:
        return [entry.signed for entry in self._entries.values()]

    def add(self, records: Iterable[Signed]) -> list[Signed]:
        """Return those that were new. If one is bad, none is taken."""
        draft = copy.copy(self)
        draft._entries = dict(self._entries)
        if new := draft._take(records):
            draft._decide()
            vars(self).update(vars(draft))
        return new

    def may_write(self, node: str) -> bool:
        """Whether a node was admitted to do more than read. Its work outlasts its removal."""
        return node in self.known and not self.known[node].read_only

    def is_writer(self, node: str) -> bool:
        """Whether a node is a member now, and not a read-only one."""
        return node in self.members and self.may_write(node)

    def credentials(self, node: str) -> list[Signed]:
        """The admissions that lead from the founder to a member."""
        first: dict[str, _Entry] = {}
        for entry in self._counted.values():
            if isinstance(entry.record, Admission):
                first.setdefault(entry.record.node, entry)
        chain = []
        while node != self.mesh and node in first:
            chain.append(first[node].signed)
            node = first.pop(node).signer
        return chain[::-1]

    def newcomers(self, records: Iterable[Signed]) -> list[Signed]:
        """All that a stranger is believed in: that a current writer admitted a new node."""
        vouching, found = set(filter(self.is_writer, self.members)), []
        for signed in records:
            if signed.signer in vouching and _id_of(signed) not in self._entries:
                record = open_record(signed)
                if isinstance(record, Admission) and record.node not in self.known:
                    found.append(signed)
                    if not record.read_only:
                        vouching.add(record.node)
        return found

    def removal(self, node: str) -> Removal:
        keep = frozenset(entry.id for entry in self._entries.values() if entry.signer == node)
        return Removal(self.mesh, node, keep)

    def rename(self, name: str) -> Rename:
        return Rename(self.mesh, name, len(self._entries))

    def label(self, node: str) -> str:
        """The node's name, with the start of its id if another member has that name too."""
        if node not in self.known:
            return node[:8]
        name = self.known[node].name
        shared = any(other.name == name and other.id != node for other in self.members.values())
        return f"{name} ({node[:6]})" if shared else name

    def _take(self, records: Iterable[Signed]) -> list[Signed]:
        new, admitted = [], {self.mesh, *self.known}
        stored = (entry.record for entry in self._entries.values())
        writers = {
            self.mesh,
            *(r.node for r in stored if isinstance(r, Admission) and not r.read_only),
        }
        size, is_decided = sum(entry.size for entry in self._entries.values()), True
        for signed in records:
            if (record_id := _id_of(signed)) in self._entries:
                continue
            # A full roster passes over what it has no room for, so that removals still travel.
            is_full = len(self._entries) >= limits.ROSTER_RECORDS or size >= limits.ROSTER_BYTES
            if is_full and signed.body.get("type") != "removal":
                continue
            if is_full and not is_decided:
                self._decide()
                is_decided = True
            if is_full and signed.signer not in self.members:
                continue
            entry = self._check(record_id, signed, admitted)
            if entry.signer not in writers and not self._is_open_to_a_reader(entry):
                continue
            if isinstance(entry.record, Admission):
                admitted.add(entry.record.node)
                if not entry.record.read_only:
                    writers.add(entry.record.node)
            elif is_full and signed.body["node"] not in self.members:
                continue
            self._entries[record_id] = entry
            new.append(signed)
            size, is_decided = size + entry.size, False
        return new

    def _is_open_to_a_reader(self, entry: _Entry) -> bool:
        """A read-only member may leave once and take a few names, so it cannot fill the roster."""
        earlier = [e.record for e in self._entries.values() if e.signer == entry.signer]
        if not entry.is_about_its_signer or any(isinstance(r, Removal) for r in earlier):
            return False
        if isinstance(entry.record, Removal):
            return len(entry.record.keep) <= limits.READER_RENAMES
        return len(earlier) < limits.READER_RENAMES

    def _check(self, record_id: str, signed: Signed, admitted: set[str]) -> _Entry:
        if signed.signer not in admitted or (record := open_record(signed)).mesh != self.mesh:
            raise PeerError("a roster record is not signed by a node of this mesh")
        size = len(msgspec.json.encode(signed))
        kept = len(record.keep) if isinstance(record, Removal) else 0
        if size > limits.RECORD_BYTES + kept * _BYTES_PER_KEPT:
            raise PeerError("a roster record is too large")
        return _Entry(record_id, signed.signer, record, signed, size)

    def _valid(self, removals: dict[str, Removal]) -> dict[str, _Entry]:
        """The records that count while these removals stand."""
        kept: dict[str, frozenset[str]] = {}
        for removal in removals.values():
            kept[removal.node] = kept.get(removal.node, removal.keep) & removal.keep
        valid: dict[str, _Entry] = {}
        admitted, writers, count = {self.mesh}, {self.mesh}, -1
        while count < len(valid):
            count = len(valid)
            for entry in self._entries.values():
                leaving = entry.id in removals and removals[entry.id].node == entry.signer
                void = entry.signer in kept and entry.id not in kept[entry.signer] and not leaving
                may_sign = entry.signer in writers or (
                    entry.signer in admitted and entry.is_about_its_signer
                )
                if may_sign and not void:
                    valid[entry.id] = entry
                    if isinstance(entry.record, Admission):
                        admitted.add(entry.record.node)
                        if not entry.record.read_only:
                            writers.add(entry.record.node)
        return valid

    def _standing_removals(self) -> dict[str, Removal]:
        every = {k: e.record for k, e in self._entries.items() if isinstance(e.record, Removal)}
        standing: dict[str, Removal] = {}
        valid = self._valid(standing)
        signed_by: dict[str, set[str]] = {}
        for entry in self._entries.values():
            signed_by.setdefault(entry.signer, set()).add(entry.id)
        # Voiding one removal can revive another, hence the passes. A ring would never settle.
        for _ in range(4):
            before = set(standing)
            for key, removal in every.items():
                if key not in valid or key in standing:
                    continue
                if signed_by.get(removal.node, set()) - {key} <= removal.keep:
                    standing[key] = removal  # the usual case: it voids nothing
                else:
                    valid = self._valid(standing | {key: removal})
                    standing = {k: r for k, r in standing.items() if k in valid} | {key: removal}
                    valid = self._valid(standing)
            if before == set(standing):
                break
        return standing

    def _decide(self) -> None:
        removals = self._standing_removals()
        self._counted = valid = self._valid(removals)
        self.known = {}
        # The last admission decides a node's name, certificate and role: a valid one, to write.
        admissions = [
            ((entry.id in valid, not entry.record.read_only, entry.id), entry.record)
            for entry in self._entries.values()
            if isinstance(entry.record, Admission)
        ]
        for _, new in sorted(admissions):
            self.known[new.node] = Member(new.node, new.name, new.certificate, new.read_only)
        renames = [(e.record, e.signer) for e in valid.values() if isinstance(e.record, Rename)]
        for rename, node in sorted(renames, key=lambda pair: (pair[0].serial, pair[0].name)):
            if node in self.known:
                self.known[node] = msgspec.structs.replace(self.known[node], name=rename.name)
        admitted = {e.record.node for e in valid.values() if isinstance(e.record, Admission)}
        current = admitted - {removal.node for removal in removals.values()}
        self.members = {node: self.known[node] for node in sorted(current)}
        self.disputes = [
            (entry.record.node, entry.signer)
            for entry in self._entries.values()
            if isinstance(entry.record, Removal)
            and entry.id not in removals
            and entry.record.node in self.members
            and self._would_stand_if_first(entry.id, entry.record, removals)
        ]

    def _would_stand_if_first(
        self, key: str, removal: Removal, standing: dict[str, Removal]
    ) -> bool:
        """True of two that remove each other, also if one acts through a node that it admitted."""
        valid = self._valid({key: removal})
        return key in self._valid({k: r for k, r in standing.items() if k in valid})
