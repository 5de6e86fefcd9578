"""Tools for whole memory files, identity and soul."""

from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta

from node.memory.adopt.personality import Soul, band, read_soul
from node.memory.tools import sandbox
from node.memory.tools.call import Call, Reply, Text, required
from node.memory.tools.contract import check_contracts
from node.memory.tools.markdown import add_block, closing, find_section, lines_of, one_line
from node.memory.tools.rate import counted
from node.memory.workspace.inventory import private_files
from node.memory.workspace.layout import ARCHIVE, BOOTSTRAP
from node.memory.workspace.refusal import RefusedError
from protocol.formats.text import BULLET, labelled, replace_value, scan, splice, words
from protocol.workspace_limits import LABEL_CHARS

File = Annotated[str, Meta(description="Such as MEMORY.md or memory/2026-03-01.md")]


def memory_list(
    call: Call, archive: Annotated[bool, Meta(description="List the archive too")] = False
) -> Reply:
    sizes = {}
    for name, entry in private_files(call.agent.workspace, archive=archive):
        with suppress(OSError, RefusedError, UnicodeEncodeError):
            if entry.is_file(follow_symlinks=False) and sandbox.readable(name).encode():
                sizes[name] = entry.stat().st_size
    files = [
        {"file": name, "bytes": size, "writable": sandbox.can_write(name)}
        for name, size in sorted(sizes.items(), key=lambda item: (ARCHIVE in item[0], item))
    ]
    rows = (
        f"{f['file']} ({f['bytes']} bytes{'' if f['writable'] else ', read-only'})" for f in files
    )
    return Reply("\n".join(rows) or "The workspace has no memory files.", {"files": files})


def memory_read(call: Call, file: File) -> Reply:
    text = _existing(call, file)
    return Reply(text, {"file": sandbox.readable(file), "content": text})


def memory_write(
    call: Call,
    file: File,
    content: Text,
    append: Annotated[bool, Meta(description="Add to the end instead of replacing")] = False,
) -> Reply:
    def change(lines: list[str]) -> None:
        if append:
            add_block(lines, lines_of(required("content", content)), gap=False)
        else:
            lines[:] = [content]

    name = call.write(file, change)
    return Reply(f"Wrote {name}.", {"file": name, "hash": call.entry.hash})


def identity_update(
    call: Call,
    section: Annotated[str, Meta(description="Its heading, such as Name", max_length=LABEL_CHARS)],
    content: Annotated[str, Meta(description="The section's whole new text")],
) -> Reply:
    heading = required("section", one_line(section).strip("# "))
    body = lines_of(required("content", content))
    if body[0].startswith("#") and words(body[0]) == words(heading):
        body = lines_of("\n".join(body[1:]))
    body += closing(body)

    def change(lines: list[str]) -> None:
        span = find_section(lines, heading)
        level = span.level if span else 2
        if any(0 < line.level <= level for line in scan(["", *body])):
            raise RefusedError(
                "format", f"A heading inside this section needs at least {level + 1} # marks."
            )
        if span:
            splice(lines, span.heading + 1, span.end, ["", *body])
        elif len(body) > 1 or not _set_field(lines, heading, body[0].strip()):
            add_block(lines, [f"## {heading}", "", *body], title="# Identity")

    call.write("IDENTITY.md", change)
    return Reply(f"Set {heading} in IDENTITY.md.", {"file": "IDENTITY.md", "section": heading})


def soul_info(call: Call) -> Reply:
    text = _existing(call, "SOUL.md")
    return Reply(text, {**msgspec.structs.asdict(read_soul(text)), "content": text})


def soul_explain(call: Call) -> Reply:
    text = _existing(call, "SOUL.md")
    explanation = _explained(read_soul(text)) or (
        f"Your SOUL.md is prose, with no scored traits. Act as it says:\n\n{text}"
    )
    return Reply(explanation, {"explanation": explanation})


def bootstrap_complete(call: Call) -> Reply:
    call.about(BOOTSTRAP)
    check_contracts(call.agent.workspace, BOOTSTRAP, None, call.now)
    with counted(call.home, call.config):
        removed = call.agent.writer.delete(BOOTSTRAP, actor=call.agent.actor)
    text = "Setup is complete, and BOOTSTRAP.md is removed." if removed else "Setup was complete."
    return Reply(text, {"removed": removed})


def _set_field(lines: list[str], name: str, value: str) -> bool:
    """Set a `- **Name:** value` line, and say whether there was one.

    OpenClaw keeps an identity in such lines, and reads no sections.
    """
    for line in scan(lines):
        label = None if line.fenced or not BULLET.match(line.text) else labelled(line.text)
        if label and label[0] == words(name).replace(" ", "_"):
            replace_value(lines, line.start, label[1], line.text[label[1] :], value)
            return True
    return False


def _existing(call: Call, file: str) -> str:
    text = call.read(file)
    if text is None:
        raise RefusedError("missing", f"There is no {file}. memory_list names the files.")
    return text


def _explained(soul: Soul) -> str:
    rows = [
        "- {} {:.2f}, {}. {}".format(trait, level, *band(trait, level))
        for trait, level in soul.traits.items()
    ]
    extras = {"Humour": soul.humour, "Motive": soul.origin.get("Motive")} if rows else {}
    return "\n".join(rows + [f"- {label}. {text}" for label, text in extras.items() if text])
