"""Signed evidence, and the signed reports that judge it."""

from typing import Annotated

import msgspec

from protocol import limits
from protocol.errors import PeerError
from protocol.evidence import Evidence
from protocol.membership import Name
from protocol.scoring import RULES_VERSION, Verdict, judge, score_of
from protocol.signing import Identity, Signed

FORMAT = 1
Serial = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=2**37)]  # since 1970, and fit to show as a date


class Statement(msgspec.Struct, frozen=True):
    """Signed by the subject. It names who asked and their nonce, so it cannot be used again."""

    checker: str
    nonce: str
    evidence: Evidence


class Report(msgspec.Struct, frozen=True):
    format: int
    subject: Name
    checker: Name
    time: Seconds
    serial: Serial  # orders one checker's reports, whatever its clock does
    nonce: str
    rules_version: int
    verdict: Verdict
    statement: Signed


class Opened(msgspec.Struct, frozen=True):
    """A report whose signatures and score hold."""

    signed: Signed
    report: Report
    evidence: Evidence

    @property
    def subject_id(self) -> str:
        return self.report.statement.signer

    @property
    def checker_id(self) -> str:
        return self.signed.signer


def state(identity: Identity, evidence: Evidence, checker: str, nonce: str) -> Signed:
    return identity.sign("evidence", Statement(checker, nonce, evidence))


def _evidence_for(statement: Signed, checker: str, nonce: str) -> Evidence:
    opened = statement.open("evidence", Statement)
    if (opened.checker, opened.nonce) != (checker, nonce):
        raise PeerError("the evidence was given for another check: it is a replay")
    return opened.evidence


def write_report(
    identity: Identity,
    statement: Signed,
    nonce: str,
    names: tuple[str, str],
    now: float,
    serial: int,
) -> Opened:
    """Judge the subject's answer to our nonce. `names` are the subject's and ours."""
    evidence = _evidence_for(statement, identity.id, nonce)
    report = Report(FORMAT, *names, now, serial, nonce, RULES_VERSION, judge(evidence), statement)
    return Opened(_within_limit(identity.sign("report", report)), report, evidence)


def open_report(signed: Signed) -> Opened:
    if signed.body.get("format", FORMAT) != FORMAT:
        raise PeerError("the report's format is not one that this release reads")
    report = signed.open("report", Report)
    evidence = _evidence_for(report.statement, _within_limit(signed).signer, report.nonce)
    if report.verdict.score != score_of(report.verdict):
        raise PeerError("the score does not follow from the report's results")
    if report.rules_version == RULES_VERSION and report.verdict != judge(evidence):
        raise PeerError("the results do not follow from the report's evidence")
    return Opened(signed, report, evidence)


def _within_limit(signed: Signed) -> Signed:
    if len(msgspec.json.encode(signed)) > limits.REPORT_BYTES:
        raise PeerError(f"the report is over {limits.REPORT_BYTES} bytes")
    return signed
