"""A real MCP server process behind the official client, callable from plain code."""

import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from node.config import Config, save_config
from node.home import Home
from node.memory.adopt.adopt import adopt


def new_node(path, **settings):
    """A home with a fresh workspace and an empty vault, and no node running."""
    home = Home(path)
    home.path.mkdir(parents=True, exist_ok=True)
    limits = {"writes_per_minute": 10_000, "writes_per_hour": 10_000}
    config = Config(name="desk", **limits | settings)
    save_config(home, config)
    config.vault_in(home).mkdir()
    adopt(home, config, seed=7)
    return home


class Tools:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def listed(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def result(self, tool, /, **arguments):
        return self._portal.call(self._client.call_tool, tool, arguments)

    def __call__(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    def text(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    def refusal(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error
        return result.content[0].text


def serving(home, *options, **how):
    words = ["-m", "node", "--home", str(home.path), "mcp", *options]
    return started({"command": sys.executable, "args": words}, **how)


@contextmanager
def started(entry, client="tests", env=None):
    """The server of an entry in an agent's settings, called by a client of this name."""
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=env)
    info = Implementation(name=client, version="1")
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, client_info=info)) as client,
    ):
        yield Tools(portal, client)
