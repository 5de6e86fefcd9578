"""Serves the agent's tools over MCP on standard input and output."""

import threading
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from node.memory.tools.fits import OPENCLAW
from node.memory.tools.toolbox import Toolbox, schema_of
from node.memory.workspace.tool_table import Tool
from protocol.errors import LoremeshError
from protocol.versions import RELEASE

INSTRUCTIONS = (
    "Your private memory, and a vault of notes shared with agents on other machines. If you were "
    "handed no Loremesh briefing, call context with start=true. Only lore_write and a shared "
    "lesson reach other machines."
)
SHARED_INSTRUCTIONS = "A vault of notes shared with agents on other machines."


def serve(toolbox: Toolbox) -> None:
    """Answer a client until it closes standard input."""

    def notice_openclaw(context: ServerRequestContext[Any]) -> None:
        """Offer OpenClaw only the shared tools, even where its settings were made by hand.

        It uses a server in every chat, and does not tell the server which one a call is from.
        """
        client = context.session.client_params
        if client and client.client_info.name.startswith("openclaw"):
            toolbox.caller = toolbox.caller._replace(fit=OPENCLAW, shared_only=True)

    async def list_tools(context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        notice_openclaw(context)
        listing = [_describe(name, tool) for name, tool in toolbox.offered().items()]
        return types.ListToolsResult(tools=listing)

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        notice_openclaw(context)
        try:
            reply = await anyio.to_thread.run_sync(
                toolbox.call, params.name, params.arguments or {}
            )
        except (LoremeshError, OSError) as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        text = "\n".join([reply.text, *(f"Warning: {warning}" for warning in reply.warnings)])
        data = reply.record() if toolbox.caller.fit.structured else None
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=data)

    server = Server(
        "loremesh",
        version=RELEASE,
        instructions=SHARED_INSTRUCTIONS if toolbox.caller.shared_only else INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    threading.Thread(target=toolbox.agent.library.prepare, daemon=True).start()
    anyio.run(run)


def _describe(name: str, tool: Tool) -> types.Tool:
    schema = schema_of(name)
    hints = types.ToolAnnotations(
        read_only_hint=tool.effect == "reads",
        destructive_hint=tool.effect == "replaces",
        open_world_hint=name.startswith("lore_"),
    )
    return types.Tool(name=name, description=tool.summary, input_schema=schema, annotations=hints)
