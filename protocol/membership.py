"""The roster: signed records that decide who is a member."""

import hashlib
from collections.abc import Iterable
from typing import Annotated

import msgspec

from protocol import limits
from protocol.errors import LoremeshError, PeerError
from protocol.signing import Identity, Signed

NodeId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}\Z")]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=limits.NODE_NAME_CHARS)]


class Admission(msgspec.Struct, frozen=True, tag="admission"):
    mesh: NodeId  # the founder's id; the founder admits itself
    node: NodeId
    name: Name
    certificate: Annotated[bytes, msgspec.Meta(max_length=1024)]


class Removal(msgspec.Struct, frozen=True, tag="removal"):
    mesh: NodeId
    node: NodeId
    keep: frozenset[str]  # the records by the removed key that stay valid


class Rename(msgspec.Struct, frozen=True, tag="rename"):
    mesh: NodeId
    name: Name
    serial: int


Record = Admission | Removal | Rename


class Member(msgspec.Struct, frozen=True):
    id: str
    name: str
    certificate: bytes


class _Entry(msgspec.Struct, frozen=True):
    id: str
    signer: str
    record: Record
    signed: Signed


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
        """Take the records, all or none, and return those that were new."""
        entries, admitted = dict(self._entries), {self.mesh, *self.known}
        for signed in records:
            record_id = hashlib.sha256(signed.signature).hexdigest()[:32]
            if record_id in entries:
                continue
            record: Record = signed.open("roster", Record)  # type: ignore[arg-type]
            if record.mesh != self.mesh or signed.signer not in admitted:
                raise PeerError("a roster record is not signed by a node of this mesh")
            if len(entries) >= limits.ROSTER_RECORDS and not self._frees_a_seat(record):
                raise PeerError(f"the roster is at its limit of {limits.ROSTER_RECORDS} records")
            if isinstance(record, Admission):
                admitted.add(record.node)
            entries[record_id] = _Entry(record_id, signed.signer, record, signed)
        new = [entry.signed for entry in entries.values() if entry.id not in self._entries]
        if new:
            self._entries = entries
            self._decide()
        return new

    def removal(self, node: str) -> Removal:
        keep = frozenset(entry.id for entry in self._entries.values() if entry.signer == node)
        return Removal(self.mesh, node, keep)

    def rename(self, name: str) -> Rename:
        serials = [e.record.serial for e in self._entries.values() if isinstance(e.record, Rename)]
        return Rename(self.mesh, name, max(serials, default=0) + 1)

    def label(self, node: str) -> str:
        """The node's name, with the start of its id if another member has that name too."""
        if node not in self.known:
            return node[:8]
        name = self.known[node].name
        shared = any(other.name == name and other.id != node for other in self.members.values())
        return f"{name} ({node[:6]})" if shared else name

    def _frees_a_seat(self, record: Record) -> bool:
        """A member that fills the roster must still be removable."""
        return isinstance(record, Removal) and record.node in self.members

    def _valid(self, removals: dict[str, Removal]) -> dict[str, _Entry]:
        """The records that count while these removals stand."""
        kept: dict[str, frozenset[str]] = {}
        for removal in removals.values():
            kept[removal.node] = kept.get(removal.node, removal.keep) & removal.keep
        valid: dict[str, _Entry] = {}
        admitted, count = {self.mesh}, -1
        while count < len(valid):
            count = len(valid)
            for entry in self._entries.values():
                leaving = entry.id in removals and removals[entry.id].node == entry.signer
                void = entry.signer in kept and entry.id not in kept[entry.signer] and not leaving
                if entry.signer in admitted and not void:
                    valid[entry.id] = entry
                    if isinstance(entry.record, Admission):
                        admitted.add(entry.record.node)
        return valid

    def _standing_removals(self) -> dict[str, Removal]:
        every = {k: e.record for k, e in self._entries.items() if isinstance(e.record, Removal)}
        standing: dict[str, Removal] = {}
        valid = self._valid(standing)
        # Voiding one removal can revive another, hence the passes. A ring would never settle.
        for _ in range(4):
            before = set(standing)
            for key, removal in every.items():
                if key in valid and key not in standing:
                    valid = self._valid(standing | {key: removal})
                    standing = {k: r for k, r in standing.items() if k in valid} | {key: removal}
                    valid = self._valid(standing)
            if before == set(standing):
                break
        return standing

    def _decide(self) -> None:
        removals = self._standing_removals()
        valid = self._valid(removals)
        self.known = {}
        # Valid admissions come last, and so decide a node's name and certificate.
        for entry in sorted(self._entries.values(), key=lambda e: (e.id in valid, e.id)):
            if isinstance(record := entry.record, Admission):
                self.known[record.node] = Member(record.node, record.name, record.certificate)
        renames = [(e.record, e.signer) for e in valid.values() if isinstance(e.record, Rename)]
        for rename, node in sorted(renames, key=lambda pair: (pair[0].serial, pair[0].name)):
            if node in self.known:
                self.known[node] = msgspec.structs.replace(self.known[node], name=rename.name)
        admitted = {e.record.node for e in valid.values() if isinstance(e.record, Admission)}
        removed = {(self._entries[key].signer, removal.node) for key, removal in removals.items()}
        current = admitted - {node for _, node in removed}
        self.members = {node: self.known[node] for node in sorted(current)}
        self.disputes = [
            (entry.record.node, entry.signer)
            for entry in self._entries.values()
            if isinstance(entry.record, Removal)
            and entry.id not in removals
            and (entry.record.node, entry.signer) in removed
        ]
