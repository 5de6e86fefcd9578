"""The compliance exchange. The workspace is reached only through calls that return evidence."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from node.mesh.health.reports import Archive
from node.mesh.transport.link import Link, RequestRefusedError
from node.mesh.trust.members import Membership
from protocol import limits, wire
from protocol.errors import LoremeshError, PeerError
from protocol.evidence import Evidence
from protocol.repairs import Repair, Repaired, failures_after, repairs_for
from protocol.reports import Opened, open_report, state, write_report
from protocol.scoring import Verdict, judge
from protocol.signing import Signed
from protocol.versions import SpecVersion, spell

log = logging.getLogger("health")
CHECK_SECONDS = 30


class Workspace(Protocol):
    allows_remote_repair: bool

    async def observe(self) -> Evidence: ...
    async def repair(self, kinds: Sequence[Repair], by: str) -> Repaired: ...
    async def spec_text(self) -> bytes | None: ...
    async def take_spec(self, text: bytes, by: str) -> bool: ...


class Standing(NamedTuple):
    opened: Opened
    verdict: Verdict  # by our rules, whichever release the node runs


class Health:
    def __init__(
        self,
        membership: Membership,
        workspace: Workspace,
        archive: Archive,
        on_report: Callable[[Opened, Link | None], None],
    ) -> None:
        self._membership, self._workspace, self.archive = membership, workspace, archive
        self._me = membership.identity.id
        self.latest = {
            node: Standing(opened, judge(opened.evidence))
            for node, opened in archive.latest().items()
        }
        self._on_report = on_report
        self._following: set[Link] = set()  # those that are being asked for their spec

    @property
    def own(self) -> Standing:
        return self.latest[self._me]

    @property
    def spec_version(self) -> SpecVersion:
        return self.own.opened.evidence.spec_version

    def serials(self) -> dict[str, int]:
        members = self._membership.roster.members
        return {n: s.opened.report.serial for n, s in self.latest.items() if n in members}

    def newer_than(self, serials: Mapping[str, int]) -> list[Signed]:
        newer = (node for node, serial in self.serials().items() if serial > serials.get(node, -1))
        return [self.latest[node].opened.signed for node in newer]

    def observed(self, evidence: Evidence, *, always: bool = False, after: int = 0) -> None:
        """Sign a report on this node if its results have changed."""
        if not always:
            has_same_verdict = judge(evidence) == self.own.verdict
            if has_same_verdict and evidence.spec_version == self.spec_version:
                return
        nonce = os.urandom(16).hex()
        statement = state(self._membership.identity, evidence, self._me, nonce)
        opened = self._judge(statement, nonce, max(after, self.serials().get(self._me, 0)))
        self._keep(opened, None)

    def take(self, signed: Signed, source: Link) -> None:
        """Keep a member's report on itself, unless it is no newer than the one we hold."""
        serial = signed.body.get("serial")
        is_new = isinstance(serial, int) and serial > self.serials().get(signed.signer, -1)
        if not is_new or signed.signer not in self._membership.roster.members:
            return
        opened = open_report(signed)
        if opened.subject_id != opened.checker_id:
            raise PeerError("it passed on a report that is not a node's own")
        if opened.subject_id != self._me:
            self._keep(opened, source)

    def outdate(self, serial: int) -> None:
        """Sign a newer report if a peer holds a later one of ours, as after a restored home."""
        if self.own.opened.report.serial < serial < 2**61:
            self.observed(self.own.opened.evidence, always=True, after=serial)

    async def check(self, subject: str, link: Link | None, *, fix: bool) -> tuple[Opened, Repaired]:
        """Check a member and, with `fix`, have it repaired. Return the report and the repairs.

        `link` leads to the subject, or to a member that has a link to it; None for ourselves.
        """
        if fix and link:
            self._membership.require_writer("repair another member")
        opened, repaired = await self._check_once(subject, link, [])
        if fix and (kinds := repairs_for(opened.report.verdict)):
            opened, (done, failed) = await self._check_once(subject, link, kinds)
            repaired = Repaired(done, failures_after(opened.report.verdict, failed))
        if link:
            self.archive.add(opened)
        return opened, repaired

    async def answer(self, request: wire.CheckRequest, sender: str) -> wire.Checked:
        """Make the repairs that were asked for, and sign fresh evidence.

        `sender` is proved by its link. The request's checker is only the sender's word.
        """
        repaired, label = Repaired([], {}), self._membership.roster.label
        if request.repairs:
            if sender != self._me and not self._workspace.allows_remote_repair:
                raise RequestRefusedError("its owner has turned remote repair off")
            if sender != self._me:
                self.require_writers(sender, request.checker)
            by = label(sender)
            if request.checker != sender:
                by += f" for {label(request.checker)}"
            repaired = await self._workspace.repair(list(dict.fromkeys(request.repairs)), by)
        evidence = await self._workspace.observe()
        self.observed(evidence)
        statement = state(self._membership.identity, evidence, request.checker, request.nonce)
        return wire.Checked(statement, repaired.done, repaired.failed)

    def require_writers(self, *nodes: str) -> None:
        """Refuse a repair unless all of these, who asked for it or passed it on, can write."""
        if not all(map(self._membership.roster.is_writer, nodes)):
            raise RequestRefusedError("it takes no repair from, or through, a read-only member")

    async def answer_spec(self) -> wire.SpecText:
        text = await self._workspace.spec_text()
        if not text or len(text) > limits.SPEC_BYTES:
            raise RequestRefusedError("it has no MEMORY_SPEC.md to share")
        return wire.SpecText(text)

    def follow_spec(self, link: Link, tasks: asyncio.TaskGroup) -> None:
        """Start to take a peer's spec, if it is a newer minor version and the peer can write."""
        if not self._membership.roster.is_writer(link.node):
            return
        if self._wants_spec(link.hello.spec_version) and link not in self._following:
            self._following.add(link)
            tasks.create_task(self._follow_spec(link))

    async def _follow_spec(self, link: Link) -> None:
        asked_for = None
        with link.contained():
            while asked_for != link.hello.spec_version:  # it may move on while we ask
                asked_for = link.hello.spec_version
                if self._wants_spec(asked_for):
                    await self._take_spec(link)
        self._following.discard(link)

    async def _take_spec(self, link: Link) -> None:
        theirs, by = link.hello.spec_version, self._membership.roster.label(link.node)
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                text = (await link.ask(wire.SpecRequest(), wire.SpecText)).text
            if len(text) <= limits.SPEC_BYTES and await self._workspace.take_spec(text, by):
                self.observed(await self._workspace.observe())
        except (LoremeshError, OSError) as error:
            log.warning("MEMORY_SPEC %s could not be taken from %s: %s", spell(theirs), by, error)

    def _wants_spec(self, theirs: SpecVersion) -> bool:
        ours = self.spec_version
        is_newer_minor = theirs[0] == ours[0] and theirs[1] > ours[1]
        return is_newer_minor and self._workspace.allows_remote_repair

    async def _check_once(
        self, subject: str, link: Link | None, repairs: list[Repair]
    ) -> tuple[Opened, Repaired]:
        request = wire.CheckRequest(subject, self._me, os.urandom(16).hex(), repairs)
        name = self._membership.roster.label(subject)
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                asking = link.ask(request, wire.Checked) if link else self.answer(request, self._me)
                checked = await asking
            if checked.statement.signer != subject:
                raise PeerError("the evidence is signed by another node")
            opened = self._judge(checked.statement, request.nonce, 0)
            return opened, Repaired(checked.repaired, checked.failed)
        except TimeoutError:
            raise LoremeshError(f"{name} did not answer in {CHECK_SECONDS} seconds.") from None
        except LoremeshError as error:
            act = "repaired" if repairs else "checked"
            raise LoremeshError(f"{name} could not be {act}: {error}.") from None

    def _judge(self, statement: Signed, nonce: str, after: int) -> Opened:
        names = self._membership.roster.known[statement.signer].name, self._membership.name
        now = time.time()
        serial = max(after + 1, int(now * 1000))
        return write_report(self._membership.identity, statement, nonce, names, now, serial)

    def _keep(self, opened: Opened, source: Link | None) -> None:
        self.latest[opened.subject_id] = Standing(opened, judge(opened.evidence))
        self.archive.add(opened)
        self._on_report(opened, source)
