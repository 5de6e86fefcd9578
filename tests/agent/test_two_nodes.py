"""Two real nodes, each with its own agent."""

from contextlib import ExitStack

import aiohttp
import pytest

from node.client import find_endpoint
from tests.agent.client import serving
from tests.support.nodes import NodeProcess, start_mesh, wait_for


@pytest.fixture(scope="module")
def mesh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mesh")
    with ExitStack() as stack:
        nodes = start_mesh(stack, [NodeProcess(folder, name) for name in ("desk", "pi")])
        yield [(node, stack.enter_context(serving(node.home))) for node in nodes]


def test_one_agent_finds_what_another_shared_and_nothing_private(mesh):
    (desk, at_desk), (_, at_pi) = mesh
    at_desk("write_note", content="The persimmon order is a surprise")
    at_desk("lore_write", path="garden/fruit.md", content="Persimmon ripens in November")
    desk.sync()
    [hit] = wait_for(lambda: at_pi("search", query="persimmon")["hits"])
    assert (hit["path"], hit["scope"], hit["node"]) == ("garden/fruit.md", "shared", "desk")
    assert at_pi("lore_read", path="garden/fruit.md")["content"] == "Persimmon ripens in November\n"
    assert [(p["name"], p["state"]) for p in at_pi("mesh_status")["peers"]] == [
        ("desk", "connected")
    ]


async def test_a_note_raises_a_live_event(mesh):
    desk, at_desk = mesh[0]
    endpoint = find_endpoint(desk.home)
    headers = {"Authorization": f"Bearer {endpoint.token}"}
    async with (
        aiohttp.ClientSession(headers=headers) as session,
        session.ws_connect(f"{endpoint.url}/api/events") as events,
    ):
        at_desk("write_note", content="live")
        while (event := await events.receive_json(timeout=20))["text"] != "live":
            pass
    assert event["kind"] == "note"
