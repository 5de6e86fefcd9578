"""The joiner's side of pairing."""

import asyncio
import hmac
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import aiohttp

from node.config import split_address
from node.mesh.transport.addresses import join_address
from node.mesh.transport.discovery import Discovery
from node.mesh.trust import tls
from node.mesh.trust.members import check_certificates
from protocol import invitation, limits, wire
from protocol.errors import LoremeshError, PeerError
from protocol.membership import Roster
from protocol.signing import Identity
from protocol.versions import LINK_VERSION, SpecVersion, mismatch

_SEARCH_SECONDS, _CONNECT_SECONDS = 12, 3
_MOST_PROBES = 64


class _Probed(NamedTuple):
    address: str
    certificate: bytes
    node: str


class IncompatibleError(LoremeshError):
    def __init__(self, inviter: wire.Incompatible, ours: SpecVersion) -> None:
        self._inviter = inviter
        super().__init__(f"The join was refused as incompatible: {self.reason_with(ours)}")

    def reason_with(self, ours: SpecVersion) -> str | None:
        return mismatch(self._inviter.name, self._inviter.spec_version, ours)


@dataclass
class Joiner:
    identity: Identity
    name: str
    spec_version: SpecVersion
    code: str

    async def join(self, given: list[str], discovery: Discovery | None) -> tuple[Roster, str, str]:
        """Find the inviter and get admitted. Return the roster, and its id and address."""
        letters = invitation.read_code(self.code)
        try:
            given = [join_address(*split_address(address)) for address in given]
        except ValueError as error:
            raise LoremeshError(str(error)) from None
        deadline = time.monotonic() + (_SEARCH_SECONDS if discovery else 0)
        if discovery:
            await discovery.ask_again()
        while True:
            seen = discovery.sightings.values() if discovery else []
            likely = [s for s in seen if letters.startswith(invitation.inviter_hint(s.node))]
            addresses = [*given, *(address for s in likely for address in s.addresses)]
            del addresses[_MOST_PROBES:]
            inviter, others = await _find_inviter(addresses, letters)
            if inviter:
                roster = await self._present(inviter.address, inviter.certificate)
                return roster, inviter.node, inviter.address
            if time.monotonic() >= deadline:
                raise LoremeshError(_not_found(addresses, others))
            await asyncio.sleep(0.05 if not addresses else 0.5)

    async def _present(self, address: str, theirs: bytes) -> Roster:
        ours = tls.certificate_of(self.identity)
        proof = invitation.prove(self.code, "joiner", theirs, ours)
        request = wire.JoinRequest(LINK_VERSION, self.spec_version, self.name, ours, proof)
        try:
            body = await post(address, "join", request, tls.trust(tls.client_context(), [theirs]))
        except (aiohttp.ClientError, OSError) as error:
            raise LoremeshError(f"The inviter at {address} did not answer ({error}).") from None
        match answer := wire.decode(body, wire.JOIN_ANSWER):
            case wire.Refused():
                raise LoremeshError(answer.reason)
            case wire.Incompatible():
                raise IncompatibleError(answer, self.spec_version)
        expected = invitation.prove(self.code, "inviter", theirs, ours)
        if not hmac.compare_digest(expected, answer.proof):
            raise PeerError(f"The node at {address} does not know the code, so it was not joined.")
        roster = Roster(answer.mesh, answer.records)
        check_certificates(roster.records)
        if not {self.identity.id, tls.node_of(theirs)} <= roster.members.keys():
            raise PeerError(f"The node at {address} did not admit this one, so it was not joined.")
        return roster


async def post(address: str, action: str, message: object, context: ssl.SSLContext) -> bytes:
    timeout = aiohttp.ClientTimeout(total=limits.STRANGER_SECONDS)
    url = f"https://{join_address(*split_address(address))}/{action}"
    async with (
        aiohttp.ClientSession(timeout=timeout, auto_decompress=False) as session,
        session.post(
            url, data=wire.encode(message), ssl=context, allow_redirects=False
        ) as response,
    ):
        try:
            await response.content.readexactly(limits.MESSAGE_BYTES)
        except asyncio.IncompleteReadError as whole:
            return whole.partial
        raise PeerError(f"The answer from {address} is too large.")


async def _find_inviter(addresses: list[str], letters: str) -> tuple[_Probed | None, list[str]]:
    """Probe all at once. Return the node that fits the code, and where other nodes answered."""
    others: list[str] = []
    inviter = None
    async with asyncio.TaskGroup() as tasks:
        probes = [tasks.create_task(_probe(address)) for address in addresses]
        for probe in asyncio.as_completed(probes):
            if probed := await probe:
                if letters.startswith(invitation.inviter_hint(probed.node)):
                    inviter = probed
                    break
                others.append(probed.address)
        for task in probes:
            task.cancel()
    return inviter, others


async def _probe(address: str) -> _Probed | None:
    """Fetch the certificate at an address, untrusted: the proofs that follow cover it."""
    context = tls.client_context()
    context.verify_mode = ssl.CERT_NONE
    with suppress(OSError, PeerError, UnicodeError):
        async with asyncio.timeout(_CONNECT_SECONDS):
            _, writer = await asyncio.open_connection(*split_address(address), ssl=context)
        certificate = writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
        writer.transport.abort()
        return _Probed(address, certificate, tls.node_of(certificate))
    return None


def _not_found(tried: list[str], others: list[str]) -> str:
    if others:
        return f"That code is wrong for the node at {others[0]}: another node issued it."
    if tried:
        return f"No node answers at {', '.join(tried)}. Is it running, and its port open?"
    return (
        "The node that issued this code was not found. Is it running, and on this network? "
        "Where multicast does not pass, give its address: loremesh join CODE --at HOST:PORT"
    )
