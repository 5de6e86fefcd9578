"""Calls the running node's local API.

It uses http.client, as importing aiohttp would take longer than a whole command may.
"""

import fcntl
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any

import msgspec

from node.home import Home
from protocol.errors import LoremeshError

_PATIENCE = {
    "status": 40,
    "announce": 2,
    "sync_stopped": 2,
    "changes": 10,
}  # seconds; the others take as long as their work


class Endpoint(msgspec.Struct, frozen=True):
    port: int
    token: str
    pid: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


class NotRunningError(LoremeshError):
    def __init__(self, home: Home) -> None:
        option = "" if home.path == Home().path else f" --home {home.path}"
        super().__init__(f"The node is not running. Start it: loremesh{option} up")


def find_endpoint(home: Home) -> Endpoint:
    """Read where the running node answers, or raise NotRunningError."""
    try:
        with home.endpoint.open("rb") as file:
            # The node holds this lock. Without it the port may be another program's by now.
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return msgspec.json.decode(file.read(), type=Endpoint)
    except FileNotFoundError:
        pass
    raise NotRunningError(home)


def request(home: Home, operation: str, **arguments: object) -> HTTPResponse:
    endpoint = find_endpoint(home)
    connection = HTTPConnection("127.0.0.1", endpoint.port, timeout=_PATIENCE.get(operation))
    headers = {"Authorization": f"Bearer {endpoint.token}", "Connection": "close"}
    try:
        connection.request("POST", f"/api/{operation}", msgspec.json.encode(arguments), headers)
        response = connection.getresponse()
    except TimeoutError:
        raise LoremeshError(f"The node (process {endpoint.pid}) does not answer.") from None
    except (OSError, HTTPException):
        raise NotRunningError(home) from None
    if response.status != 200:
        raise LoremeshError(msgspec.json.decode(response.read())["error"])
    return response


def call(home: Home, operation: str, **arguments: object) -> Any:
    with request(home, operation, **arguments) as response:
        return msgspec.json.decode(response.read())
