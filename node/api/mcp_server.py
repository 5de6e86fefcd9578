"""Serves the agent's tools over MCP on standard input and output."""

import threading
from typing import Any

import anyio
import msgspec
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from node.memory.tools.toolbox import Toolbox, arguments_of
from node.memory.workspace.tool_table import Tool, tools_in
from protocol.errors import LoremeshError
from protocol.versions import RELEASE

INSTRUCTIONS = (
    "Your memory. Call context with start=true when a session begins, and search before you ask "
    "for something that you may have been told. Only lore_write reaches other machines."
)


def serve(toolbox: Toolbox) -> None:
    listing = [_describe(name, tool) for name, tool in tools_in(toolbox.agent.profile).items()]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listing)

    async def call_tool(
        _: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            reply = await anyio.to_thread.run_sync(
                toolbox.call, params.name, params.arguments or {}
            )
        except (LoremeshError, OSError) as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        text = "\n".join([reply.text, *(f"Warning: {warning}" for warning in reply.warnings)])
        return types.CallToolResult(
            content=[types.TextContent(text=text)], structured_content=reply.record()
        )

    server = Server(
        "loremesh",
        version=RELEASE,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    threading.Thread(target=toolbox.agent.library.prepare, daemon=True).start()
    anyio.run(run)


def _describe(name: str, tool: Tool) -> types.Tool:
    _, schemas = msgspec.json.schema_components([arguments_of(name)])
    schema = schemas[name]
    del schema["title"]
    for argument in schema["properties"].values():
        if "enum" in argument:  # some providers refuse an enum without a type
            argument["type"] = "string"
    hints = types.ToolAnnotations(
        read_only_hint=tool.effect == "reads",
        destructive_hint=tool.effect == "replaces",
        open_world_hint=name.startswith("lore_"),
    )
    return types.Tool(name=name, description=tool.summary, input_schema=schema, annotations=hints)
