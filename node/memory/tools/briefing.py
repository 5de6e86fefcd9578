"""The briefing: what an agent is handed when it starts, without asking.

An agent obeys what it is handed, so no text that a peer wrote goes in. Of peers it has only counts,
and names that are too short to be an order.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from node.memory.tools.boot import log_start
from node.memory.tools.call import Call, Reply
from node.memory.tools.changes import waiting
from node.memory.tools.markdown import shortened
from node.memory.tools.members import other_members
from node.memory.tools.sources import lesson_rows, open_tasks, text_of
from node.memory.workspace.layout import BOOT, BOOTSTRAP, LESSONS, TASKS
from protocol.formats.mentions import ID_CHARS
from protocol.workspace_limits import BRIEFING_CHARS

FRAME_CHARS = 40  # left for what an agent puts around it
ROW_CHARS = 300
NAMED_MEMBERS = 8
_PLAIN_NAME = re.compile(r"(?=.{1,24}\Z)[\w.'’-]+( [\w.'’-]+)?")


class Listing(NamedTuple):
    title: str
    rows: Sequence[str]  # the most wanted first
    source: str  # the file that has them all

    def text(self, count: int) -> str:
        """The first rows, and what was cut."""
        lines = [f"=== {self.title} ===", *self.rows[:count]]
        if count < len(self.rows):
            lines.append(f"({len(self.rows) - count} more in {self.source})")
        return "\n".join(lines)


def briefing(call: Call, *, starting: bool = True) -> Reply:
    """Make the briefing. `starting` is false when it is handed over again within a session."""
    tasks, task_rows = open_tasks(call)
    listings = [
        Listing("Your lessons, newest first", lesson_rows(call)[::-1], LESSONS),
        Listing("Tasks to resume", task_rows or ["None."], TASKS),
    ]
    opening = [f"You run on the node {call.config.name}.", _about_memory(call)]
    if call.caller.works_in(call.agent.workspace) and not call.caller.fit.loads_workspace:
        listings.append(Listing(BOOT, text_of(call, BOOT).strip().splitlines(), BOOT))
        opening.append(f"Call {call.tool_name('context')} for your identity and notes.")
        if (call.agent.workspace / BOOTSTRAP).exists():
            opening.append("With start=true it has your first-time setup too.")
    if starting:
        log_start(call, tasks)
    head = [" ".join(opening), about_the_vault(call), waiting(call)]
    head += [shortened(warning, ROW_CHARS // 2) for warning in call.warnings[:2]]
    prompt = _fitted("\n".join(["=== Loremesh ===", *filter(None, head)]), listings)
    return Reply(prompt, {"prompt": prompt})


def about_the_vault(call: Call) -> str:
    """Say where the vault is, who shares it, and when to use it."""
    members = other_members(call)
    names = [_safe_name(member.name, member.id) for member in members[:NAMED_MEMBERS]]
    if len(members) > len(names):
        names.append(f"{len(members) - len(names)} more")
    place = shortened(str(call.agent.vault), ROW_CHARS)
    if not members:
        return f"The vault, {place}, holds notes to share. No other member has joined it yet."
    sentences = [f"The vault, {place}, holds notes shared with: {', '.join(names)}."]
    if call.home.read_only.exists():
        sentences.append("You can only read it.")
    elif call.offers("lore_write"):
        sentences += [
            f"Put what they should know there with {call.tool_name('lore_write')}, but nothing "
            "private.",
            "To hand work over, write a line there with @ and the member's name.",
        ]
    return " ".join(sentences)


def _about_memory(call: Call) -> str:
    text = (
        f"{call.tool_name('search')} finds things in your private memory and the vault; use it "
        "before you ask for something that you may have been told."
    )
    if call.offers("record_lesson"):
        text += f" When you are corrected, call {call.tool_name('record_lesson')}"
        can_share = not call.home.read_only.exists()
        text += ", with share=true if other agents should learn it too." if can_share else "."
    return text


def _safe_name(name: str, node: str) -> str:
    """A member's name, or the start of its id if the name could be a sentence."""
    return name if _PLAIN_NAME.fullmatch(name) else node[:ID_CHARS]


def _fitted(head: str, listings: Sequence[Listing]) -> str:
    """The head, and as many rows as fit. The listings take turns to add one."""
    listings = [
        listing._replace(rows=[shortened(row, ROW_CHARS) for row in listing.rows])
        for listing in listings
        if listing.rows
    ]

    def whole(counts: Sequence[int]) -> str:
        return "\n\n".join([head, *map(Listing.text, listings, counts)])

    room = BRIEFING_CHARS - FRAME_CHARS
    counts = [0] * len(listings)
    growing = list(range(len(listings)))
    while growing:
        number = growing.pop(0)
        more = counts.copy()
        more[number] += 1
        if more[number] <= len(listings[number].rows) and len(whole(more)) < room:
            counts = more
            growing.append(number)
    return whole(counts)
