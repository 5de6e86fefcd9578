"""Codes, signatures and reports."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from protocol import invitation, reports, sshsig
from protocol.errors import LoremeshError, PeerError
from protocol.evidence import Evidence, Part
from protocol.scoring import RULES_VERSION, Outcome
from protocol.signing import Identity, Signed

DESK, PI = Identity(), Identity()
EVIDENCE = Evidence(spec_version=(1, 0, 0), soul=Part(missing=True), today=Part(missing=False))
CODE = invitation.make_code("0" * 32, bytes(range(20)))


@given(st.binary(min_size=20, max_size=20))
def test_a_code_is_read_however_it_was_typed(randomness):
    code = invitation.make_code(DESK.id, randomness)
    letters = invitation.read_code(code)
    assert letters == code.replace("-", "") and letters.startswith(invitation.inviter_hint(DESK.id))
    for typed in (
        f" {code.lower()}\r\n",
        code.replace("0", "O").replace("1", "l"),
        *(code.replace("-", gap) for gap in " \u00a0\u2013"),
    ):
        assert invitation.read_code(typed) == letters


def test_a_code_holds_100_random_bits():
    codes = {
        invitation.make_code(DESK.id, bytes(place) + bytes([value]) + bytes(19 - place))
        for place in range(20)
        for value in range(256)
    }
    assert len(codes) == 20 * 31 + 1


@pytest.mark.parametrize("typed", ["", CODE[:-1], CODE + "0", "Z" + CODE[1:], "é" * 25])
def test_a_mistyped_code_is_caught_before_it_is_sent(typed):
    with pytest.raises(LoremeshError, match="mistyped or missing"):
        invitation.read_code(typed)


def test_a_proof_fits_one_code_side_and_pair_of_certificates():
    cases = [
        (CODE, "joiner", b"a", b"b"),
        (CODE, "inviter", b"a", b"b"),
        (CODE, "joiner", b"b", b"a"),
        (CODE, "joiner", b"ab", b""),
        (invitation.make_code("0" * 32, bytes(20)), "joiner", b"a", b"b"),
    ]
    assert len({invitation.prove(*case) for case in cases}) == len(cases)


def test_a_signature_fits_one_body_key_and_purpose():
    signed = DESK.sign("roster", {"b": 1, "a": "é"})
    assert replace(signed, body={"a": "é", "b": 1}).open("roster", dict) == signed.body
    for bad, purpose in [
        (signed, "report"),
        (replace(signed, body={"a": "é", "b": True}), "roster"),
        (replace(signed, body=signed.body | {"c": None}), "roster"),
        (replace(signed, key=PI.public_key), "roster"),
        (replace(signed, key=b""), "roster"),
        (replace(signed, signature=signed.signature[:-1]), "roster"),
    ]:
        with pytest.raises(PeerError, match="changed after signing"):
            bad.open(purpose, dict)


@pytest.mark.parametrize(("written", "sent"), [(None, float("nan")), ("AAAA", bytes(3))])
def test_a_value_that_only_spells_like_the_signed_one_is_refused(written, sent):
    with pytest.raises(PeerError, match="not plain JSON"):
        replace(DESK.sign("roster", {"a": written}), body={"a": sent}).open("roster", dict)


def test_an_ssh_signature_covers_its_payload_and_has_one_spelling():
    armoured = sshsig.sign(DESK, b"payload")
    assert sshsig.signing_key(armoured, b"payload") == DESK.public_key
    with pytest.raises(PeerError):
        sshsig.signing_key(armoured, b"payload!")
    for place in range(len(armoured)):
        changed = armoured[:place] + bytes([armoured[place] ^ 1]) + armoured[place + 1 :]
        with pytest.raises(PeerError):
            sshsig.signing_key(changed, b"payload")


def report_on(evidence):
    statement = PI.sign("evidence", {"checker": DESK.id, "nonce": "n", "evidence": evidence})
    return reports.write_report(DESK, statement, "n", ("pi", "desk"), 1.5, 1)


def test_a_report_opens_after_either_encoding():
    written = report_on(EVIDENCE)
    for form in (msgspec.json, msgspec.msgpack):
        opened = reports.open_report(form.decode(form.encode(written.signed), type=Signed))
        assert (opened, opened.subject_id, opened.checker_id) == (written, PI.id, DESK.id)


def test_a_changed_or_rescored_report_is_refused():
    written = report_on(EVIDENCE)
    report, verdict = written.report, written.report.verdict
    passed = tuple(replace(result, outcome=Outcome.PASSED) for result in verdict.results)
    better = report.statement.body | {"evidence": {"spec_version": [1, 0, 0]}}
    with pytest.raises(PeerError, match="changed after signing"):
        reports.open_report(replace(written.signed, body=written.signed.body | {"time": 2.5}))
    for changes, reason in [
        ({"verdict": replace(verdict, score=100)}, "score does not follow"),
        ({"verdict": replace(verdict, score=100, results=passed)}, "results do not follow"),
        ({"verdict": replace(verdict, findings=())}, "results do not follow"),
        ({"statement": replace(report.statement, body=better)}, "changed after signing"),
        ({"nonce": "other"}, "replay"),
        ({"format": 2}, "format"),
        ({"time": 1e99}, "malformed"),
        ({"subject": "x" * 64}, "malformed"),
    ]:
        with pytest.raises(PeerError, match=reason):
            reports.open_report(DESK.sign("report", replace(report, **changes)))


def test_evidence_serves_one_checker_and_one_nonce():
    written = report_on(EVIDENCE)
    for checker, nonce in ((DESK, "fresh"), (Identity(), "n")):
        with pytest.raises(PeerError, match="replay"):
            reports.write_report(checker, written.report.statement, nonce, ("a", "b"), 1, 1)
    with pytest.raises(PeerError, match="replay"):
        reports.open_report(Identity().sign("report", written.report))


def test_an_older_nodes_missing_facts_are_not_checked():
    verdict = report_on({"spec_version": [1, 0, 0], "today": {"missing": False}}).report.verdict
    assert {result.outcome for result in verdict.results} == {Outcome.PASSED, Outcome.NOT_CHECKED}
    assert (verdict.score, verdict.findings) == (100, ())
    assert report_on({"spec_version": [1, 0, 0]}).report.verdict.score == 0


def test_a_newer_nodes_facts_and_rules_are_carried_but_not_judged():
    facts = msgspec.to_builtins(EVIDENCE) | {"dreams": {"count": 3}}
    written = report_on(facts)
    assert reports.open_report(written.signed).report.verdict == report_on(EVIDENCE).report.verdict
    verdict = written.report.verdict
    more = (*verdict.results, replace(verdict.results[0], rule="new", outcome=Outcome.NOT_CHECKED))
    newer = replace(
        written.report, rules_version=RULES_VERSION + 1, verdict=replace(verdict, results=more)
    )
    assert reports.open_report(DESK.sign("report", newer)).evidence == EVIDENCE
    with pytest.raises(PeerError, match="is over"):
        report_on(facts | {"padding": "x" * 200_000})
