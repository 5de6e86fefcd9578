"""Tools for whole memory files, identity and soul."""

from typing import Annotated

import msgspec
from msgspec import Meta

from node.memory.adopt.personality import Soul, band, read_soul
from node.memory.search.shelves import Shelves, obstacle, place_in
from node.memory.tools import sandbox
from node.memory.tools.call import Call, Reply, Text, decoded, required
from node.memory.tools.contract import check_contracts
from node.memory.tools.markdown import add_block, closing, find_section, lines_of, one_line
from node.memory.tools.pages import Limit, Offset, page_of
from node.memory.tools.rate import counted
from node.memory.tools.reach import own_folders, warn_of
from node.memory.workspace.layout import ARCHIVE, BOOTSTRAP
from node.memory.workspace.reading import inside, read_plain
from node.memory.workspace.refusal import RefusedError
from node.memory.write.audit import content_hash
from protocol.formats.text import BULLET, labelled, replace_value, scan, splice, words
from protocol.workspace_limits import LABEL_CHARS, LISTED_NOTES, TOOL_FILE_BYTES

File = Annotated[str, Meta(description="Such as MEMORY.md or memory/2026-03-01.md")]


def memory_list(
    call: Call, archive: Annotated[bool, Meta(description="List the archive too")] = False
) -> Reply:
    shelves = Shelves(call.agent.workspace, call.agent.vault)
    memory = shelves.in_memory(archive=archive)
    others = shelves.in_workspace() | shelves.in_folders(own_folders(call))
    found = memory | others
    problems = {name: why for name in found if (why := obstacle(name, found[name]))}
    warn_of(call, "Cannot be read", problems)
    names = sorted(memory.keys() - problems, key=lambda name: (ARCHIVE in name, name))
    more = sorted(others.keys() - problems, key=lambda name: (name.count("/"), name))
    files = [
        {"file": name, "bytes": found[name].st_size, "writable": sandbox.can_write(name)}
        for name in names + more[:LISTED_NOTES]
    ]
    rows = [
        f"{f['file']} ({f['bytes']} bytes{'' if f['writable'] else ', read-only'})" for f in files
    ]
    if unlisted := len(more[LISTED_NOTES:]):
        rows.append(f"... and {unlisted} more; use search.")
    text = "\n".join(rows) or "The workspace has no memory files."
    return Reply(text, {"files": files, "unlisted": unlisted})


def memory_read(call: Call, file: File, offset: Offset = 0, limit: Limit = 0) -> Reply:
    call.about(file)
    name = sandbox.readable(file)
    if Shelves(call.agent.workspace, call.agent.vault).is_shared(name):
        raise RefusedError("sandbox", f"{name} is in the shared vault. Read it with lore_read.")
    elsewhere = place_in(own_folders(call), name) if name.startswith("@") else None
    data = read_plain(inside(*elsewhere or (call.agent.workspace, name)), TOOL_FILE_BYTES)
    if data is None:
        raise _missing(file)
    call.entry.hash = content_hash(data)
    page = page_of(call, decoded(data), offset, limit)
    return Reply(
        page.shown(), {"file": name, "content": page.text, "next_offset": page.next_offset}
    )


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
        raise _missing(file)
    return text


def _missing(file: str) -> RefusedError:
    return RefusedError("missing", f"There is no {file}. memory_list names the files.")


def _explained(soul: Soul) -> str:
    rows = [
        "- {} {:.2f}, {}. {}".format(trait, level, *band(trait, level))
        for trait, level in soul.traits.items()
    ]
    extras = {"Humour": soul.humour, "Motive": soul.origin.get("Motive")} if rows else {}
    return "\n".join(rows + [f"- {label}. {text}" for label, text in extras.items() if text])
