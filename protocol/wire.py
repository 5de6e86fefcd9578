"""The messages between nodes. Each is one MessagePack map in one WebSocket frame."""

from typing import Annotated, TypeVar

import msgspec

from protocol import limits
from protocol.commits import ObjectId
from protocol.conditions import Condition
from protocol.errors import PeerError
from protocol.membership import Name, NodeId
from protocol.repairs import Repair
from protocol.reports import Seconds, Serial
from protocol.signing import Signed
from protocol.versions import SpecVersion

T = TypeVar("T")
_MANY = msgspec.Meta(max_length=4096)
Commits = Annotated[list[ObjectId], _MANY]
Short = Annotated[str, msgspec.Meta(max_length=300)]
Offset = Annotated[int, msgspec.Meta(ge=0, le=limits.FILE_BYTES)]
Port = Annotated[int, msgspec.Meta(ge=1, le=65535)]


class Message(msgspec.Struct, frozen=True, tag=str.lower):
    pass


class Hello(Message, frozen=True):
    """Opens a link, and is sent again when the spec version or a condition changes."""

    wire: int
    spec_version: SpecVersion
    instance: Short  # new at each start, which tells a twin from the node itself
    listen: Short | None
    port: Port
    time: Seconds
    reports: Annotated[dict[NodeId, Serial], _MANY]  # the latest that the sender has
    merge: int = 1
    release: Annotated[str, msgspec.Meta(pattern=r"^[\w.+-]{1,40}\Z")] = "0.1.0"
    conditions: Annotated[dict[NodeId, Condition], _MANY] = {}  # its own and its links', if unusual


class Members(Message, frozen=True):
    records: list[Signed]


class Addresses(Message, frozen=True):
    of: Annotated[dict[NodeId, Annotated[list[Short], msgspec.Meta(max_length=16)]], _MANY]


class Health(Message, frozen=True):
    """A node's report on itself, from it or passed on."""

    report: Signed


class Pulse(Message, frozen=True):
    """Where the sender's history stands, and whom it syncs with."""

    tips: Commits
    tree: ObjectId | None  # None while a merge waits
    peers: Annotated[frozenset[NodeId], _MANY]
    is_partial: bool = False  # it is still fetching the mesh's history for the first time
    is_damaged: bool = False  # so its store is no copy to repair another from
    unwritten: int = 0  # files that its disk refuses; counted only for a request that waits
    awaited: int = 0  # blobs that its current files lack; counted likewise
    stock: int = 0  # changes when it gains blobs that it lacked
    erasures: Commits = []  # its last ones
    erased_on: Annotated[frozenset[NodeId], _MANY] = frozenset()  # who has carried those out


class Push(Message, frozen=True):
    commits: Annotated[list[bytes], _MANY]
    blobs: Annotated[list[bytes], msgspec.Meta(max_length=400_000)]
    has_more: bool = False  # in answer to a `Want`


class Beat(Message, frozen=True):
    """Sent when nothing else is, to show that the process is alive."""


class CheckRequest(Message, frozen=True):
    subject: NodeId
    checker: NodeId  # a member that the sender relays for, or itself
    nonce: Short
    repairs: Annotated[list[Repair], _MANY]


class SpecRequest(Message, frozen=True):
    pass


class Want(Message, frozen=True):
    """Asks for commits."""

    landmarks: Commits | None  # None goes on from the last answer
    erasures: Commits = []  # the asker's last ones


class Ask(msgspec.Struct, frozen=True, array_like=True):
    blob: ObjectId
    offset: Offset
    like: Annotated[tuple[ObjectId, ...], msgspec.Meta(max_length=limits.LIKE_BLOBS)]


class Fetch(Message, frozen=True):
    """Asks for one round of blobs' bytes."""

    asks: Annotated[list[Ask], msgspec.Meta(max_length=limits.ASKED_BLOBS)]
    erasures: Commits = []  # the asker's last ones


class Seek(Message, frozen=True):
    """Asks which of these blobs the peer does not have, as against will not send now."""

    blobs: Annotated[list[ObjectId], msgspec.Meta(max_length=limits.ASKED_BLOBS)]


class PulseRequest(Message, frozen=True, tag="settle"):
    """Asks for a pulse."""

    wait: bool = False  # until the peer has committed and written all that it has
    rescan: bool = False


class BytesRefused(Message, frozen=True, tag="doubt"):
    """A blob came with the wrong bytes, so its sender should check its own store."""


class Checked(Message, frozen=True):
    statement: Signed
    repaired: list[Repair]
    failed: dict[Repair, Short] = {}  # with causes that name no file


class SpecText(Message, frozen=True):
    text: bytes


class Fetched(Message, frozen=True):
    """The round is over."""

    lacking: Annotated[list[ObjectId], msgspec.Meta(max_length=limits.ASKED_BLOBS)]


class Refused(Message, frozen=True):
    reason: Annotated[str, msgspec.Meta(max_length=1000)]


PAUSED = "its vault is paused"
Question = CheckRequest | SpecRequest | Want | Fetch | Seek | PulseRequest
Answer = Checked | SpecText | Push | Fetched | Pulse | Refused


class Request(Message, frozen=True):
    id: int
    question: Question


class Part(msgspec.Struct, frozen=True, array_like=True):
    """A blob's next bytes."""

    blob: ObjectId
    data: bytes = b""
    copy: tuple[ObjectId, Offset, Offset] | None = None  # or a blob's bytes, by offset and length


class Chunk(Message, frozen=True):
    id: int
    parts: list[Part]


class Reply(Message, frozen=True):
    id: int
    answer: Answer


Notice = Hello | Members | Addresses | Health | Pulse | Push | Beat | BytesRefused
Frame = Notice | Request | Chunk | Reply


class JoinRequest(msgspec.Struct, frozen=True):
    wire: int
    spec_version: SpecVersion
    name: Name
    certificate: Annotated[bytes, msgspec.Meta(max_length=1024)]
    proof: bytes


class Welcome(Message, frozen=True):
    proof: bytes
    mesh: NodeId
    records: list[Signed]


class Incompatible(Message, frozen=True):
    name: Name
    spec_version: SpecVersion


JoinAnswer = Welcome | Incompatible | Refused
encode = msgspec.msgpack.Encoder().encode


def decode(data: bytes, decoder: msgspec.msgpack.Decoder[T]) -> T:
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError) as error:
        raise PeerError(f"a message is malformed: {str(error)[:200]}") from None


FRAME: msgspec.msgpack.Decoder[Frame] = msgspec.msgpack.Decoder(Frame)
MEMBERS = msgspec.msgpack.Decoder(Members)
JOIN_REQUEST = msgspec.msgpack.Decoder(JoinRequest)
JOIN_ANSWER: msgspec.msgpack.Decoder[JoinAnswer] = msgspec.msgpack.Decoder(JoinAnswer)
