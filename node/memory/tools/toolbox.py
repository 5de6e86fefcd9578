"""Calls a tool by name, with its arguments checked and the call audited."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Literal, NamedTuple, get_args, get_origin

import msgspec

from node.config import load_config
from node.home import Home
from node.memory.tools.call import Agent, Call, Reply
from node.memory.workspace.refusal import RefusedError
from node.memory.workspace.tool_table import TOOLS, tools_in
from node.spelling import nearest


class Toolbox:
    """`actor` names the caller in the audit log. `watching` suits a process that stays."""

    def __init__(
        self, home: Home, actor: str, profile: str = "full", *, watching: bool = False
    ) -> None:
        self.agent = Agent(home, load_config(home), actor, profile, watching)

    def call(self, name: str, arguments: Mapping[str, object]) -> Reply:
        def run(call: Call) -> Reply:
            self._permit(name)
            return _function(name)(call, **_checked(name, arguments))

        return self.run(name if name in TOOLS else "unknown", run)

    def run(self, operation: str, action: Callable[[Call], Reply]) -> Reply:
        with self.agent.writer.audit.recording(self.agent.actor, operation) as entry:
            call = Call(self.agent, entry)
            reply = action(call)
        reply.warnings = call.warnings
        return reply

    def _permit(self, name: str) -> None:
        allowed = tools_in(self.agent.profile)
        if name not in TOOLS:
            raise RefusedError("unknown", f"There is no tool {name!r}.{nearest(name, allowed)}")
        if name not in allowed:
            raise RefusedError(
                "profile",
                f"{name} needs the {TOOLS[name].profile} profile, and this server runs with "
                f"{self.agent.profile}.",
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


class Parameter(NamedTuple):
    name: str
    description: str
    required: bool
    kind: type  # such as str, bool or tuple
    choices: tuple[str, ...]


@cache
def parameters_of(name: str) -> list[Parameter]:
    found = []
    for field in msgspec.structs.fields(arguments_of(name)):
        kind, meta = get_args(field.type)
        choices = get_args(kind) if get_origin(kind) is Literal else ()
        kind = str if choices else get_origin(kind) or kind
        found.append(Parameter(field.name, meta.description, field.required, kind, choices))
    return found


def _function(name: str) -> Callable[..., Reply]:
    module = import_module(f"node.memory.tools.{TOOLS[name].module}")
    function: Callable[..., Reply] = getattr(module, name)
    return function


def _checked(name: str, arguments: Mapping[str, object]) -> dict[str, object]:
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
