"""Bytes by the link version that brought them. A message's vector goes only when it changes."""

import json
from pathlib import Path
from typing import get_args

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from node.mesh.trust import tls
from protocol import invitation, wire
from protocol.commits import Derived, Span, object_id, read_commit
from protocol.membership import Roster
from protocol.reports import Statement, open_report
from protocol.signing import Identity, Signed

FOLDER = Path(__file__).parent / "vectors" / "1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
IDS = EXPECTED["ids"]


def vector(name, decoder=wire.FRAME):
    return wire.decode((FOLDER / f"{name}.msgpack").read_bytes(), decoder)


def keeps(now, stored):
    if not isinstance(stored, dict):
        return now == stored
    return all(keeps(now[field], value) for field, value in stored.items())


def test_each_kind_of_message_has_a_vector_that_keeps_its_fields():
    kinds = set()
    for path in FOLDER.parent.glob("*/frame-*"):
        frame = wire.decode(path.read_bytes(), wire.FRAME)
        kinds |= {type(frame), *map(type, msgspec.structs.astuple(frame))}
        stored, again = map(msgspec.msgpack.decode, (path.read_bytes(), wire.encode(frame)))
        assert keeps(again, stored)
    assert kinds >= {*get_args(wire.Frame), *get_args(wire.Question), *get_args(wire.Answer)}


def test_each_kind_of_message_is_documented():
    page = (FOLDER.parents[3] / "docs" / "protocol.md").read_text()
    for kind in wire.Message.__subclasses__():
        for word in (kind.__struct_config__.tag, *kind.__struct_fields__):
            assert f"`{word}`" in page


def test_keys_give_the_same_ids_certificates_and_proofs():
    certificates = {}
    for name, seed in EXPECTED["seeds"].items():
        identity = Identity(Ed25519PrivateKey.from_private_bytes(bytes.fromhex(seed)))
        certificates[name] = tls.certificate_of(identity)
        assert identity.id == tls.node_of(certificates[name]) == IDS[name]
    request = vector("join-request", wire.JOIN_REQUEST)
    assert request.certificate == certificates["pi"]
    for side, message in (
        ("joiner", request),
        ("inviter", vector("join-welcome", wire.JOIN_ANSWER)),
    ):
        pair = certificates["desk"], certificates["pi"]
        assert message.proof == invitation.prove(EXPECTED["code"], side, *pair)
    assert vector("join-incompatible", wire.JOIN_ANSWER).spec_version == (2, 0, 0)


def test_the_roster_opens():
    roster = Roster(IDS["desk"], vector("frame-members").records)
    assert {member.name: member.id for member in roster.known.values()} == IDS
    assert roster.members.keys() == {IDS["desk"], IDS["pi"]}


def test_the_reports_open():
    saved = open_report(msgspec.json.decode((FOLDER / "report.json").read_bytes(), type=Signed))
    own = open_report(vector("frame-health").report)
    assert (saved.checker_id, own.checker_id, own.subject_id) == (IDS["desk"], IDS["pi"], IDS["pi"])
    assert saved.report.verdict.score == own.report.verdict.score == EXPECTED["score"]
    statement = vector("frame-reply-checked").answer.statement
    assert statement.open("evidence", Statement).evidence == saved.evidence


def test_the_commit_opens():
    push = vector("frame-push")
    commit = read_commit(push.commits[0])
    assert (commit.id, commit.author) == (EXPECTED["commit"], IDS["desk"])
    [change] = commit.record.changes
    assert (change.path, change.blob) == ("hello.md", object_id("blob", push.blobs[0]))


def test_a_commit_of_record_2_opens():
    record = read_commit((FOLDER.parent / "2" / "commit.txt").read_bytes()).record
    [change], old = record.changes, (EXPECTED["commit"], "hello.md")
    assert change.operations == (Span("keep", 1, 1, 0, True), Span("edit", 1, 0), Span("new", 1))
    assert (change.parents, change.lacks, change.cause) == ((old,), (old,), "restore")
    assert change.replaces == ((EXPECTED["commit"], "moved.md"),)
    assert record.derived == (Derived(old, (Span("new", 2),)),)
