"""What the local API refuses, on a real node."""

import json
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPResponse, HTTPSConnection
from itertools import product
from pathlib import Path

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from node.api import operations, server
from node.client import find_endpoint
from protocol import limits
from tests.support.nodes import NodeProcess, save

DOCS = Path(__file__).parents[2] / "docs"
OPERATIONS = [operation.__name__ for operation in server.READING + server.ACTING]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """Stopping it fails if any request made it log a traceback."""
    with NodeProcess(tmp_path_factory.mktemp("guards"), "desk") as started:
        yield started


@pytest.fixture(scope="module", autouse=True)
def slow_requests(node):
    """Begun first and judged last, so that the other tests run during the wait."""
    with ExitStack() as stack:
        beginnings = [b"", b"POST /api/status HTTP/1.1\r\nHo", head(node, "Content-Length: 9")]
        yield [stack.enter_context(send(node, data)) for data in beginnings]


def ask(node, path, body=None, method=None, **headers):
    """A header that is None is left out."""
    endpoint = find_endpoint(node.home)
    headers = {"Authorization": f"Bearer {endpoint.token}"} | headers
    with closing(HTTPConnection("127.0.0.1", endpoint.port, timeout=30)) as connection:
        sent = {name: value for name, value in headers.items() if value is not None}
        connection.request(method or ("POST" if body else "GET"), path, body, sent)
        response = connection.getresponse()
        response.body = response.read()
    return response


def head(node, *headers):
    token = f"Authorization: Bearer {find_endpoint(node.home).token}"
    lines = ["POST /api/status HTTP/1.1", "Host: localhost", token, *headers, "", ""]
    return "\r\n".join(lines).encode()


def send(node, data):
    connection = socket.create_connection(("127.0.0.1", find_endpoint(node.home).port), 30)
    connection.sendall(data)
    return connection


def answer(connection):
    with closing(HTTPResponse(connection)) as response:
        response.begin()
        return response.status


def peak_mib(node):
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@pytest.mark.parametrize("offered", [None, "", "Bearer", "Bearer wrong", "Bearer \xff\xfe"])
def test_everything_but_the_page_needs_the_token(node, offered):
    paths = [f"/api/{name}" for name in (*OPERATIONS, "session", "events")]
    paths += ["/metrics", "/%61pi/status", "/%6detrics", "//api/status", "/other"]
    headers = {} if offered is None else {"Authorization": offered}
    # On one connection: hundreds would push the slow requests out before their time is up.
    with closing(HTTPConnection("127.0.0.1", find_endpoint(node.home).port)) as connection:
        for path, method in product(paths, ("GET", "POST")):
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            assert (response.status, list(json.load(response))) == (401, ["error"]), path
    assert ask(node, "/", Authorization=offered).status == 200


def test_the_token_is_private_and_is_not_taken_from_the_address(node):
    token = find_endpoint(node.home).token
    assert ask(node, f"/api/status?token={token}", Authorization=None).status == 401
    assert ask(node, "/api/status", Authorization=f"Bearer {token[:-1]}").status == 401
    assert node.home.endpoint.stat().st_mode & 0o077 == 0
    assert token not in node.home.log.read_text()


@pytest.mark.parametrize(
    "host", ["example.org", "localhost.example.org", "127.0.0.1.example.org", "localhost:1@x", ""]
)
def test_a_foreign_host_is_refused_even_with_the_token(node, host):
    for path in ("/", "/api/status", "/metrics"):
        assert ask(node, path, Host=host).status == 403


@pytest.mark.parametrize("origin", ["http://example.org", "null", "http://127.0.0.1:1", ""])
def test_a_foreign_origin_is_refused_even_with_the_token(node, origin):
    for method, path in [("POST", "/api/invite"), ("OPTIONS", "/api/log"), ("GET", "/api/events")]:
        response = ask(node, path, method=method, Origin=origin)
        assert response.status == 403
        assert not response.getheader("Access-Control-Allow-Origin")


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1:9000", "[::1]:9000", "localhost"])
def test_the_near_end_of_a_tunnel_is_accepted(node, host):
    assert ask(node, "/api/status", Host=host, Origin=f"http://{host}").status == 200


def test_get_changes_nothing(node):
    for operation in operations.ACTING:
        assert ask(node, f"/api/{operation.__name__}").status == 404


def test_nothing_is_served_on_the_peer_port(node):
    trusting = ssl.create_default_context()
    trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
    token = {"Authorization": f"Bearer {find_endpoint(node.home).token}"}
    with closing(HTTPSConnection(node.address, context=trusting, timeout=30)) as connection:
        for path in ("/", "/app.js", "/metrics", "/api/status", "/api/events"):
            connection.request("GET", path, headers=token)
            response = connection.getresponse()
            response.read()
            assert response.status == 404


def test_only_the_dashboards_own_files_are_served(node):
    for path in ("/../server.py", "/%2e%2e/server.py", "/..%2fserver.py", "/static/app.js"):
        assert ask(node, path).status == 404
    policy = ask(node, "/").getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_a_note_is_never_served_as_a_page(node):
    save(node.vault / "page.html", "<script>alert(1)</script>")
    node.sync()
    response = ask(node, "/api/show?path=page.html")
    assert response.body == b"<script>alert(1)</script>"
    assert response.getheader("Content-Type") == "application/octet-stream"
    assert response.getheader("X-Content-Type-Options") == "nosniff"


BAD_BODIES = {
    "truncated": b'{"path": "a',
    "nested arrays": b'{"path":' + b"[" * 500_000,
    "nested objects": b'{"path":' * 100_000,
    "nested under an unknown name": b'{"x":' + b"[" * 400_000 + b"]" * 400_000 + b"}",
    "not UTF-8": b'{"path": "\xff"}',
    "half a character": rb'{"path": "\ud800"}',
    "the wrong type": b'{"limit": "many"}',
    "a huge number": b'{"limit": ' + b"9" * 100_000 + b"}",
    "a huge text": b'{"path": "' + b"a/" * 400_000 + b'"}',
    "a huge name": b'{"' + b"x" * 400_000 + b'": 1}',
}


@pytest.mark.parametrize("fault", BAD_BODIES)
def test_a_bad_body_gets_a_short_reason(node, fault):
    response = ask(node, "/api/log", BAD_BODIES[fault])
    assert response.status == 400
    assert json.loads(response.body)["error"].startswith("Bad request: ")
    assert len(response.body) < 400


def test_an_oversized_body_is_refused_before_it_is_sent(node):
    with send(node, head(node, f"Content-Length: {limits.REQUEST_BYTES + 1}")) as connection:
        assert answer(connection) == 413


@pytest.mark.skipif(sys.platform != "linux", reason="reads memory use from /proc")
def test_an_endless_body_or_header_is_refused_in_bounded_memory(node):
    before, mebibyte = peak_mib(node), b"x" * limits.MIB
    for beginning, piece, status in [
        (head(node, "Transfer-Encoding: chunked"), b"100000\r\n" + mebibyte + b"\r\n", 413),
        (b"GET / HTTP/1.1\r\nHost: ", mebibyte, 400),
        (b"GET / HTTP/1.1\r\n", b"a: b\r\n" * 200_000, 400),
    ]:
        with send(node, beginning) as connection:
            with suppress(ConnectionError):
                for _ in range(100):
                    connection.sendall(piece)
            assert answer(connection) == status
    assert peak_mib(node) - before < 20


def test_broken_framing_is_refused(node):
    send(node, head(node, "Content-Length: 100") + b'{"cut').close()
    for data in (b"\x16\x03\x01\r\n\r\n", head(node, "Transfer-Encoding: chunked") + b"zz\r\n"):
        with send(node, data) as connection:
            assert answer(connection) == 400
    assert ask(node, "/api/status").status == 200


async def test_events_come_over_a_socket_that_needs_the_token(node):
    endpoint = find_endpoint(node.home)
    url = f"{endpoint.url}/api/events"
    async with aiohttp.ClientSession() as session:
        with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
            await session.ws_connect(url, protocols=["loremesh", "wrong"])
        async with session.ws_connect(url, protocols=["loremesh", endpoint.token]) as events:
            assert events.protocol == "loremesh"
            node.call("announce", kind="note", text="hello")
            while (event := await events.receive_json(timeout=30))["kind"] != "note":
                pass
            assert (event["node"], event["text"]) == ("desk", "hello")
            await events.send_str("x" * 100_000)
            await events.receive(timeout=30)
            assert events.closed


def test_metrics_match_status_and_a_name_stays_text(node):
    name = '<b>a"} 1 \\n loremesh_x{y="é\\'
    node.call("rename", name=name)
    node.sync()
    status, response = node.status(), ask(node, "/metrics")
    assert response.getheader("Content-Type").startswith("text/plain; version=0.0.4")
    found = {f.name: f.samples for f in text_string_to_metric_families(response.body.decode())}
    (score,) = found["loremesh_score"]
    assert (score.labels, score.value) == ({"node": name, "id": status["node"]["id"]}, 100)
    phases = {sample.labels["phase"]: sample.value for sample in found["loremesh_phase_score"]}
    assert phases == status["node"]["phases"]
    assert found["loremesh_vault_files"][0].value == status["vault"]["files"]
    manual = (DOCS / "api.md").read_text()
    assert [n for n in found if not n.startswith("loremesh_") or f"`{n}`" not in manual] == []


def test_the_metrics_library_is_not_loaded_at_start():
    code = "import sys, node.daemon.node; sys.exit('prometheus_client' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_manual_lists_every_operation():
    manual = (DOCS / "api.md").read_text()
    assert [name for name in OPERATIONS if f"| `{name}` |" not in manual] == []


def test_slow_requests_are_ended(slow_requests):
    silent, slow_headers, slow_body = slow_requests
    assert silent.recv(1) == slow_headers.recv(1) == b""
    assert answer(slow_body) == 408


def test_idle_strangers_make_way_and_a_client_with_the_token_stays(node, stack):
    client = stack.enter_context(send(node, head(node)))
    assert answer(client) == 200
    idle = [stack.enter_context(send(node, b"")) for _ in range(limits.STRANGER_CONNECTIONS + 1)]
    idle[0].settimeout(limits.STRANGER_SECONDS / 2)  # so not by the time limit
    assert idle[0].recv(1) == b""
    client.sendall(head(node))
    assert answer(client) == 200
