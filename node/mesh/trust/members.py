"""This node's roster, kept on disk and in step with its TLS contexts."""

import copy
from collections.abc import Callable, Iterable, Sequence

import msgspec

from node.home import Home
from node.mesh.trust import tls
from node.spelling import nearest
from protocol.errors import LoremeshError, PeerError, ReadOnlyError
from protocol.membership import Admission, Member, Record, Rename, Roster, open_record
from protocol.signing import Identity, Signed
from vault.system.durable import write_file


class _Stored(msgspec.Struct):
    mesh: str
    records: list[Signed]


def save_roster(home: Home, roster: Roster) -> None:
    write_file(home.roster, msgspec.json.encode(_Stored(roster.mesh, roster.records)))


def load_roster(home: Home) -> Roster:
    try:
        stored = msgspec.json.decode(home.roster.read_bytes(), type=_Stored)
        return Roster(stored.mesh, stored.records)
    except (ValueError, msgspec.DecodeError, PeerError) as error:
        raise LoremeshError(
            f"{home.roster} is damaged ({error}). Copy it from another member, or delete it "
            "and join the mesh again."
        ) from None


def check_certificates(records: Iterable[Signed]) -> None:
    """Refuse an admission with a bad certificate, which would stop each later start."""
    for record in map(open_record, records):
        if isinstance(record, Admission) and tls.node_of(record.certificate) != record.node:
            raise PeerError("an admission holds another node's certificate")


def find_member(roster: Roster, typed: str, among: Iterable[str] | None = None) -> str:
    """Find a node by name or the start of its id. `among` may hold former members."""
    nodes = roster.members if among is None else among
    members = [roster.known.get(node) or Member(node, node[:8], b"") for node in nodes]
    found = (
        [m for m in members if typed in (m.name, m.id, roster.label(m.id))]
        or [m for m in members if typed.casefold() == m.name.casefold()]
        or [m for m in members if typed and m.id.startswith(typed.lower())]
    )
    if len(found) > 1:
        choices = ", ".join(f"{member.id[:8]} ({member.name})" for member in found)
        raise LoremeshError(f"{typed!r} fits more than one member. Use an id: {choices}")
    if not found:
        names = sorted(member.name for member in members)
        hint = nearest(typed, names) or f" Choose from: {', '.join(names)}"
        raise LoremeshError(f"No node here is called {typed!r}.{hint}")
    return found[0].id


class Membership:
    def __init__(
        self, home: Home, identity: Identity, on_change: Callable[[list[Signed]], None]
    ) -> None:
        self._home, self.identity = home, identity
        self.roster = load_roster(home)
        self._on_change = on_change
        tls.save_certificate(home, identity)
        if self.is_read_only:
            home.read_only.touch()
        else:
            home.read_only.unlink(missing_ok=True)
        self.server_context = tls.server_context(home)
        self._trust()

    @property
    def is_member(self) -> bool:
        return self.identity.id in self.roster.members

    @property
    def is_read_only(self) -> bool:
        return self.roster.known[self.identity.id].read_only

    def require_writer(self, act: str) -> None:
        if self.is_read_only:
            raise ReadOnlyError(act)

    @property
    def others(self) -> list[str]:
        return [node for node in self.roster.members if node != self.identity.id]

    @property
    def name(self) -> str:
        return self.roster.known[self.identity.id].name

    def member_with(self, certificate: bytes | None) -> str | None:
        """Find the member with this certificate. TLS still trusts those that were removed."""
        members = self.roster.members.values()
        return next((member.id for member in members if member.certificate == certificate), None)

    def sign(self, record: Record) -> None:
        if not self.is_member:
            raise LoremeshError("This node was removed from its mesh. Start anew: loremesh leave")
        self.add([signed := self.identity.sign("roster", record)])
        if signed in self.roster.records:
            return
        self.require_writer("be renamed again" if isinstance(record, Rename) else "change members")
        raise LoremeshError(
            "The mesh's roster is full, so it takes only removals. Start a new mesh: loremesh leave"
        )

    def add(self, records: Sequence[Signed]) -> None:
        roster = copy.copy(self.roster)
        if not (new := roster.add(records)):
            return
        check_certificates(new)
        save_roster(self._home, roster)
        self.roster = roster
        self._trust()
        self._on_change(new)

    def _trust(self) -> None:
        current = [member.certificate for member in self.roster.members.values()]
        # A removed node still gets as far as being told so.
        tls.trust(self.server_context, (known.certificate for known in self.roster.known.values()))
        self.client_context = tls.trust(tls.client_context(self._home), current)
        self.anonymous_context = tls.trust(tls.client_context(), current)
