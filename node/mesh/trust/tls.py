"""Certificates and TLS contexts. A certificate only carries a key; the roster gives the trust."""

import ssl
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from node.home import Home
from protocol.errors import LoremeshError, PeerError
from protocol.signing import Identity, node_id
from vault.system.durable import write_file

_PEM = serialization.Encoding.PEM
_BAD_CERTIFICATE = (
    ValueError,
    TypeError,
    KeyError,
    ssl.SSLError,
    InvalidSignature,
    UnsupportedAlgorithm,
    x509.InvalidVersion,
)


def _subject(node: str) -> x509.Name:
    """Name a certificate after its node, as OpenSSL finds a trust anchor by its subject."""
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, node)])


def certificate_of(identity: Identity) -> bytes:
    """Make a node's certificate: the same bytes each time, and valid whatever a clock says."""
    name, key = _subject(identity.id), identity.private_key
    since, until = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, since, until)
    builder = builder.add_extension(x509.BasicConstraints(False, None), critical=True)
    return builder.sign(key, None).public_bytes(serialization.Encoding.DER)


def node_of(certificate: bytes) -> str:
    """Return the id of the node whose certificate this is, or raise PeerError."""
    with suppress(*_BAD_CERTIFICATE):
        parsed = x509.load_der_x509_certificate(certificate)
        parsed.verify_directly_issued_by(parsed)
        if isinstance(key := parsed.public_key(), Ed25519PublicKey):
            node = node_id(key.public_bytes_raw())
            if parsed.subject == _subject(node):
                trust(client_context(), [certificate])  # OpenSSL must be able to read it too
                return node
    raise PeerError("its certificate is not a Loremesh node's")


def save_identity(home: Home, identity: Identity) -> None:
    pkcs8, plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    write_file(home.key, identity.private_key.private_bytes(_PEM, pkcs8, plain))


def load_identity(home: Home) -> Identity:
    try:
        key = serialization.load_pem_private_key(home.key.read_bytes(), None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise LoremeshError(
            f"{home.key} is damaged. Restore it from a backup, or delete it and join again."
        )
    return Identity(key)


def save_certificate(home: Home, identity: Identity) -> None:
    """Write the certificate out, as the ssl module takes one only from a file."""
    write_file(home.certificate, ssl.DER_cert_to_PEM_cert(certificate_of(identity)).encode())


def trust(context: ssl.SSLContext, certificates: Iterable[bytes]) -> ssl.SSLContext:
    for certificate in certificates:
        context.load_verify_locations(cadata=certificate)
    return context


def server_context(home: Home) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.verify_mode = ssl.CERT_OPTIONAL  # joining and introductions come without one
    context.num_tickets = 0
    context.load_cert_chain(home.certificate, home.key)
    return context


def client_context(home: Home | None = None) -> ssl.SSLContext:
    """Make a context for dialling. With no home it shows no certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False
    if home:
        context.load_cert_chain(home.certificate, home.key)
    return context
