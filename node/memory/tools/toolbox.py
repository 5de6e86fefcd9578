"""Calls a tool by name, with its arguments checked and the call audited."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple, get_args, get_origin

import msgspec

from node.config import load_config
from node.home import Home
from node.memory.tools.call import Agent, Call, Reply
from node.memory.tools.fits import Caller
from node.memory.workspace.refusal import RefusedError
from node.memory.workspace.tool_table import EVERY_TOOL, SHARED_TOOLS, TOOLS, Tool, tools_in
from node.spelling import nearest


class Toolbox:
    """The tools of one node.

    `actor` names the caller in the audit log. `watching` suits a process that stays.
    """

    def __init__(
        self, home: Home, actor: str, caller: Caller | None = None, *, watching: bool = False
    ) -> None:
        self.agent = Agent(home, load_config(home), actor, watching)
        self.caller = caller or Caller()

    def offered(self) -> dict[str, Tool]:
        return tools_in(self.caller.profile, shared_only=self.caller.shared_only)

    def call(self, name: str, arguments: Mapping[str, object]) -> Reply:
        def run(call: Call) -> Reply:
            self._permit(name)
            return _function(name)(call, **_checked(name, arguments))

        return self.run(name if name in EVERY_TOOL else "unknown", run)

    def run(self, operation: str, action: Callable[[Call], Reply]) -> Reply:
        """Run an action, which need not be a tool, and record it in the audit log."""
        with self.agent.writer.audit.recording(self.agent.actor, operation) as entry:
            call = Call(self.agent, self.caller, entry)
            reply = action(call)
        reply.warnings = call.warnings
        return reply

    def _permit(self, name: str) -> None:
        if name in self.offered():
            return
        if name not in TOOLS:
            hint = nearest(name, self.offered())
            raise RefusedError("unknown", f"There is no tool {name!r}.{hint}")
        if self.caller.shared_only and name not in SHARED_TOOLS:
            raise RefusedError("profile", f"{name} is private, and this may be a group chat.")
        raise RefusedError(
            "profile",
            f"{name} needs the {TOOLS[name].profile} profile, and this server runs with "
            f"{self.caller.profile}.",
        )


@cache
def arguments_of(name: str) -> type[msgspec.Struct]:
    """A record of the tool's arguments, from which its schema and its options are drawn."""
    _, *parameters = inspect.signature(_function(name)).parameters.values()
    fields = [
        (p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default)
        for p in parameters
    ]
    return msgspec.defstruct(name, fields, forbid_unknown_fields=True)


def schema_of(name: str) -> dict[str, Any]:
    """The JSON Schema of the tool's arguments."""
    _, schemas = msgspec.json.schema_components([arguments_of(name)])
    schema: dict[str, Any] = schemas[name]
    del schema["title"]
    for argument in schema["properties"].values():
        if "enum" in argument:  # some providers refuse an enum without a type
            argument["type"] = "string"
    return schema


class Parameter(NamedTuple):
    name: str
    description: str
    required: bool
    kind: type  # such as str, bool or tuple
    choices: tuple[str, ...]


@cache
def parameters_of(name: str) -> list[Parameter]:
    """The tool's arguments, as a command line needs to know them."""
    found = []
    for field in msgspec.structs.fields(arguments_of(name)):
        kind, meta = get_args(field.type)
        choices = get_args(kind) if get_origin(kind) is Literal else ()
        kind = str if choices else get_origin(kind) or kind
        found.append(Parameter(field.name, meta.description, field.required, kind, choices))
    return found


def _function(name: str) -> Callable[..., Reply]:
    module = import_module(f"node.memory.tools.{EVERY_TOOL[name].module}")
    function: Callable[..., Reply] = getattr(module, name)
    return function


def _checked(name: str, arguments: Mapping[str, object]) -> dict[str, object]:
    """The arguments in their proper types. A null counts as left out."""
    kind = arguments_of(name)
    given = {key: value for key, value in arguments.items() if value is not None}
    for field in parameters_of(name):
        for choice in field.choices:  # which may be typed in any case
            if str(given.get(field.name)).strip().casefold() == choice.casefold():
                given[field.name] = choice
        if field.choices and given.get(field.name, field.choices[0]) not in field.choices:
            choices = ", ".join(field.choices)
            raise RefusedError("arguments", f"{field.name} must be one of: {choices}.")
    try:
        return msgspec.structs.asdict(
            msgspec.json.decode(msgspec.json.encode(given), type=kind, strict=False)
        )
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        takes = ", ".join(kind.__struct_fields__) or "no arguments"
        raise RefusedError("arguments", f"{name}: {error}. It takes {takes}.") from None
