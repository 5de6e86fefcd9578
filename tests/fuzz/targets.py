"""Each parser as a function of bytes. It may refuse them with LoremeshError, and no other way."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from node.api import when
from node.mesh.trust import tls
from protocol import commits, invitation, paths, reports, sshsig, wire
from protocol.errors import LoremeshError
from protocol.formats import (
    claims,
    contradictions,
    daily,
    dates,
    errors,
    lessons,
    memory,
    predictions,
    scripts,
    spec,
    state,
    tasks,
    text,
)
from protocol.membership import Roster
from protocol.signing import Identity, Signed, _message
from tests.vault.merge.cases import CASES
from tests.vault.merge.simulation import Past
from vault.merge import Merger

ROOT = Path(__file__).parents[2]
VECTORS, FOUND = ROOT / "tests/protocol/vectors/1", Path(__file__).with_name("found")
NOW = datetime(2026, 7, 20, 12, tzinfo=UTC)
_WORD = re.compile(rb"[A-Za-z0-9]+")
DESK, PI, LAPTOP = KEYS = [
    Identity(Ed25519PrivateKey.from_private_bytes(bytes([n]) * 32)) for n in (1, 2, 3)
]


def _signed(identity, purpose, body):
    """A fuzzer never guesses a signature, so what lies behind one is reached by signing for it."""
    return Signed(body, identity.public_key, identity.private_key.sign(_message(purpose, body)))


def _json(data, kind):
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise LoremeshError from None


def frames(data):
    for decoder in (wire.FRAME, wire.MEMBERS, wire.JOIN_REQUEST, wire.JOIN_ANSWER):
        with suppress(LoremeshError):
            message = wire.decode(data, decoder)
            wire.decode(wire.encode(message), decoder)
            if isinstance(message, wire.Members):
                Roster(DESK.id, message.records)
            elif isinstance(message, wire.Health):
                reports.open_report(message.report)


def commit(data):
    with suppress(LoremeshError):
        sshsig.signing_key(data, b"")
    assert commits.read_commit(data).raw == data


def roster(data):
    steps = _json(data, list[tuple[int, dict]])
    first = Roster(DESK.id, [_signed(KEYS[by % 3], "roster", body) for by, body in steps])
    again = Roster(DESK.id, _json(msgspec.json.encode(first.records), list[Signed]))
    assert again.members == first.members
    for node in first.members:
        assert first.label(node) and (node == DESK.id or first.credentials(node))


def report(data):
    body = _json(data, dict)
    with suppress(LoremeshError):
        reports.open_report(_signed(DESK, "report", body))
    statement = _signed(PI, "evidence", {"checker": DESK.id, "nonce": "n", "evidence": body})
    written = reports.write_report(DESK, statement, "n", ("pi", "desk"), 0.0, 0)
    assert 0 <= written.report.verdict.score <= 100


def code(data):
    letters = invitation.read_code(data.decode(errors="surrogateescape"))
    assert invitation.read_code(letters) == letters


def path(data):
    typed = data.decode(errors="surrogateescape")
    if not paths.path_fault(typed):
        assert not {"", ".", "..", ".git"} & set(typed.split("/"))
        assert len(paths.folders_of(paths.normal(typed))) == typed.count("/")


def moment(data):
    when.read_moment(data.decode(errors="surrogateescape"), NOW)


def date(data):
    line = "".join(text.split_lines(data))
    dates.certain(dates.find_dates(line, NOW.date()))
    dates.without_dates(line)
    daily.day_of(line, notes=True)
    with suppress(ValueError):
        dates.read_time(line, NOW)


def workspace_file(data):
    lines = text.split_lines(data)
    assert text.join_lines(lines) == data
    entries = memory.read_memory(lines, NOW.date()).entries
    list(claims.duplicates(entries))
    list(contradictions.contradictions(entries))
    daily.first_heading(lines)
    errors.pending_errors(lines, NOW)
    lessons.read_lessons(lines)
    predictions.read_predictions(lines, NOW.date())
    scripts.script_references(lines)
    spec.declared_version(lines)
    tasks.read_tasks(lines)
    if not state.read_state(lines).foreign:
        state.set_values(lines, {"status": "idle"})


def merge(data):
    """Versions parted by 0xFF. Each starts with a byte that picks its parents, or the file type."""
    texts = [saved for saved in data.split(b"\xff") if saved][:8] or [b"0"]
    past = Past(["n.md", "n.csv", "n.json"][texts[0][0] % 3])
    warm, heads = Merger(past), set()
    for number, saved in enumerate(texts):
        parents = [parent for parent in range(number) if saved[0] >> (number - parent - 1) & 1][-3:]
        heads = heads - set(parents) | {
            past.save(parents, saved[1:], str(saved[0] >> 6), None, warm)
        }
        merged, clashes = past.merge(heads, warm)
    assert (merged, clashes) == past.merge(heads)
    if past.path != "n.json":  # lists and tables are written anew, but no word is
        assert set(_WORD.findall(merged)) <= set(_WORD.findall(b" ".join(t[1:] for t in texts)))
    elif merged not in past.blobs.values():
        json.loads(merged)


def operations(data):
    """Whatever these saves claim to have done, the merge ends, and makes up no line."""
    past = Past()
    base = past.save([], b"a\nb\nc\n")
    left, right = past.save([base], b"a\nx\nc\n"), past.save([base], b"c\na\ny\nb\n")
    heads = [past.save([left, right], b"c\nx\ny\nz\n"), past.save([right], b"c\nw\nb\n")]
    past.recorded |= _json(data, dict[int, commits.Operations])
    assert set(past.merge(heads)[0].split()) <= set(b"a b c x y z w".split())


TARGETS = {
    "certificate": tls.node_of,
    **{f.__name__: f for f in (frames, commit, roster, report, code, path, moment, date)},
    **{f.__name__: f for f in (workspace_file, merge, operations)},
}
_TYPED = {
    "operations": [
        '{"3": [["keep", 1, 2], ["edit", 1, 1, 0, true], ["rewrite", 1, 2, 1], ["new", 1]]}',
        '{"0": [["new", 3]], "1": [["keep", 1, 0], ["rewrite", 2]], "4": []}',
    ],
    "path": ["a/b.md", "git~1/x", "a\\.git", "e\u0301/\u200c.x"],
    "moment": ["2h 30m ago", "last monday 2pm", "yesterday 14:00", "2026-07-01T10:00+02:00"],
    "date": ["Mon, 20 July 2026 9:05 pm EST", "2026-07-20T10:00:00.5+02:00", "7/8/26 10:00 UTC+3"],
    "workspace_file": [
        "---\nVersion: 1.2\n---\n# M\n## Recent\n- Tea is on (2026-07-01)\n- Tea is not on\n",
        '- task_id: T-20260701-001\n  title: "x"\n  owner:\n    - a\n  updated_at: 2026-07-01\n',
        "## 2026-07-01 x\n**Confidence:** High\n**Outcome:**\n**Status:** pending\n",
        "## Session Status\nstatus: active\n```\nbin/x\n```\n<!-- c -->- [error] x (2026-07-01)\n",
    ],
}


def attempt(name, data):
    with suppress(LoremeshError):
        TARGETS[name](data)


def _as_texts(versions, path="n.md"):
    kind = 2 if path.endswith("canvas") else int(path.lower().endswith("csv"))
    picks = [sum(1 << n - p - 1 for p in parents) for n, (parents, *_) in enumerate(versions)]
    texts = (bytes([pick]) + v[1] for pick, v in zip([kind, *picks[1:]], versions, strict=True))
    return b"\xff".join(texts)


def examples(name):
    """Where a run starts, and all that earlier runs found."""
    raw = wire.decode((VECTORS / "frame-push.msgpack").read_bytes(), wire.FRAME).commits[0]
    records = wire.decode((VECTORS / "frame-members.msgpack").read_bytes(), wire.FRAME).records
    signers, encode = [key.id for key in KEYS], msgspec.json.encode
    saved = msgspec.json.decode((VECTORS / "report.json").read_bytes())["body"]
    made = {
        "certificate": [tls.certificate_of(DESK)],
        "frames": [file.read_bytes() for file in sorted(VECTORS.parent.glob("*/*.msgpack"))],
        "commit": [raw, raw.partition(b"gpgsig")[0] + b"\nMerge\n", sshsig.sign(DESK, b"")],
        "roster": [encode([(signers.index(record.signer), record.body) for record in records])],
        "report": [encode(saved["statement"]["body"]["evidence"]), encode(saved)],
        "merge": [_as_texts(versions, *path) for versions, _, _, *path in CASES.values()],
        "code": [invitation.make_code(DESK.id, bytes(20)).encode()],
    }
    found = [file.read_bytes() for file in sorted(FOUND.glob(f"{name}-*"))]
    return [*made.get(name, []), *map(str.encode, _TYPED.get(name, [])), *found]
