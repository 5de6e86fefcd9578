"""The inviter's side of pairing: the codes that it has issued, and what became of each."""

import hmac
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import msgspec

from node.mesh.trust import tls
from node.mesh.trust.members import Membership
from protocol import invitation, limits, wire
from protocol.errors import LoremeshError
from protocol.membership import Admission, check_name
from protocol.versions import LINK_VERSION, SpecVersion, mismatch

_REMEMBERED_CODES = 100  # old ones are kept, to tell "used" and "expired" from "wrong"
_ANOTHER = "Get a new one with `loremesh invite`."
State = Literal["open", "used", "expired", "cancelled"]


@dataclass
class _Invitation:
    code: str
    expires: float
    read_only: bool
    used_by: str | None = None
    is_cancelled: bool = False
    refusal: str | None = None  # of the last machine that had the code, unless one joined since


class Issued(msgspec.Struct, frozen=True):
    code: str
    state: State
    read_only: bool
    seconds: float  # left
    joined: str | None
    refusal: str | None


class Invitations:
    def __init__(
        self,
        membership: Membership,
        spec_version: Callable[[], SpecVersion],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._membership, self._spec_version, self._clock = membership, spec_version, clock
        self._issued: list[_Invitation] = []
        self._turned_away: dict[str, tuple[wire.JoinRequest, float]] = {}

    def issue(self, *, read_only: bool = False) -> str:
        self._membership.require_writer("invite")
        code = invitation.make_code(
            self._membership.identity.id, os.urandom(invitation.SECRET_BYTES)
        )
        new = _Invitation(code, self._clock() + limits.INVITATION_SECONDS, read_only)
        self._issued = [*self._issued[-_REMEMBERED_CODES:], new]
        return code

    def listed(self) -> list[Issued]:
        """The newest first. A code that is not among them admits nobody."""
        label = self._membership.roster.label
        return [
            Issued(
                code=issued.code,
                state=self._state(issued),
                read_only=issued.read_only,
                seconds=max(issued.expires - self._clock(), 0),
                joined=issued.used_by and label(issued.used_by),
                refusal=issued.refusal,
            )
            for issued in reversed(self._issued)
        ]

    def cancel(self, code: str) -> None:
        letters = invitation.read_code(code)
        issued = next((i for i in self._issued if invitation.read_code(i.code) == letters), None)
        if not issued:
            raise LoremeshError("This node has not issued that code since it started.")
        if issued.used_by:
            name = self._membership.roster.label(issued.used_by)
            raise LoremeshError(
                f"{name} has joined with that code. To cut it off: loremesh remove "
                f"{issued.used_by[:8]}"
            )
        issued.is_cancelled = True

    def incompatible_joiners(self) -> list[str]:
        reasons = (
            mismatch(request.name, request.spec_version, self._spec_version())
            for request, until in self._turned_away.values()
            if self._clock() < until
        )
        return [reason for reason in reasons if reason]

    def answer(self, request: wire.JoinRequest) -> wire.JoinAnswer:
        """Admit a node that proves that it knows a live code, or say why not."""
        membership = self._membership
        ours = membership.roster.known[membership.identity.id].certificate
        for issued in self._issued:
            expected = invitation.prove(issued.code, "joiner", ours, request.certificate)
            if hmac.compare_digest(expected, request.proof):
                break
        else:
            return wire.Refused(f"That code is wrong, or its node has restarted since. {_ANOTHER}")
        node, roster = tls.node_of(request.certificate), membership.roster
        if reason := self._why_refused(issued, node, request):
            issued.refusal = f"{request.name} was told: {reason}"
            return wire.Refused(reason)
        if reason := mismatch(request.name, request.spec_version, self._spec_version()):
            issued.refusal = reason
            self._turned_away[issued.code] = request, issued.expires
            return wire.Incompatible(membership.name, self._spec_version())
        if node not in roster.members:
            name = check_name(request.name)
            admission = Admission(roster.mesh, node, name, request.certificate, issued.read_only)
            membership.sign(admission)
        issued.used_by, issued.refusal = node, None
        self._turned_away.pop(issued.code, None)
        proof = invitation.prove(issued.code, "inviter", ours, request.certificate)
        return wire.Welcome(proof, roster.mesh, membership.roster.records)

    def _state(self, issued: _Invitation) -> State:
        if issued.used_by:
            return "used"
        if issued.is_cancelled or not self._membership.is_member:
            return "cancelled"
        return "expired" if self._clock() > issued.expires else "open"

    def _why_refused(self, issued: _Invitation, node: str, request: wire.JoinRequest) -> str | None:
        roster = self._membership.roster
        if issued.used_by not in (None, node):  # the same node may retry after a lost answer
            return f"That code was already used. {_ANOTHER}"
        if self._state(issued) == "cancelled":
            return f"That code was cancelled. {_ANOTHER}"
        if self._clock() > issued.expires:
            return f"That code has expired. {_ANOTHER}"
        if request.wire != LINK_VERSION:
            older = "the joining one" if request.wire < LINK_VERSION else "the one that invited"
            return f"The two nodes' releases do not sync. Upgrade Loremesh on {older}."
        was_removed = node in roster.known and node not in roster.members
        if was_removed or node == self._membership.identity.id:
            return "That key cannot join. Get a new key with `loremesh leave`."
        return None
