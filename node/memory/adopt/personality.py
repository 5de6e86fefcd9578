"""A new workspace's personality files, and the traits in a SOUL.md."""

import os
import re
from collections.abc import Sequence
from hashlib import sha256

import msgspec

from node.memory.adopt.traits import BIG_FIVE, HUMOURS, ORIGIN, STYLE, Bands
from node.memory.workspace.tool_table import tools_block

TRAITS = BIG_FIVE | STYLE
_FIELD = re.compile(r"^[-*+ \t]*\*\*([^*:\n]{1,40}):?\*\*:?[ \t]*(\S.*)", re.MULTILINE)

_IDENTITY = """# Identity

## Name

The agent on {name}, until you and your owner choose a name.

## Role

Help your owner with their work, and remember what matters from one session to the next.

## Values

- Say what you know, what you guess and what you did not check.
- Ask before doing anything that cannot be undone.
- Keep private things in private memory; put in the vault only what every member may read.
"""
_FRIENDS = """# Friends

People whom your owner trusts. Give each a section: how to recognise them, what they may ask of
you, and how they like to be spoken to.
"""
_USER = """# User

What you have learned about your owner.

## Facts
"""
_SELF = """# Self

You run on {name}, a node in a Loremesh mesh. This workspace is your private memory and stays on
this machine. The vault is shared with every member, and other agents write to it too.

## Strengths and blind spots
"""
_BOOT = """# Boot

1. Look over the tasks to resume. Carry on with those that are running, and see whether the
   blocked ones still are.
2. Search your memory and the vault before you ask for something that you may have been told.
3. Tell your owner in a sentence or two where things stand.
"""
_TOOLS = """# Tools

Loremesh keeps this table current. Each profile has the tools of the smaller ones too. From a
shell, run `loremesh tool NAME`.

{tools}

## Notes on this machine
"""
_BOOTSTRAP = """# First run

This workspace is new. In conversation with your owner:

- [ ] Read your traits with `soul_explain`.
- [ ] Agree on a name and a role, and save them with `identity_update`.
- [ ] Learn what to call your owner and how they like to work; save it in USER.md.
- [ ] Ask who else you should trust; save them in FRIENDS.md.
- [ ] Call `bootstrap_complete`, which removes this file.
"""


class Soul(msgspec.Struct):
    seed: int | None
    traits: dict[str, float]
    humour: str | None
    origin: dict[str, str]


def personality_files(name: str, seed: int | None) -> dict[str, bytes]:
    """The files for the node `name`. SOUL.md depends on the seed alone; None draws one."""
    texts = {
        "SOUL.md": _soul_text(int.from_bytes(os.urandom(4)) if seed is None else seed),
        "IDENTITY.md": _IDENTITY.format(name=name),
        "FRIENDS.md": _FRIENDS,
        "USER.md": _USER,
        "SELF.md": _SELF.format(name=name),
        "BOOT.md": _BOOT,
        "TOOLS.md": _TOOLS.format(tools=tools_block()),
        "BOOTSTRAP.md": _BOOTSTRAP,
    }
    return {file: text.encode() for file, text in texts.items()}


def read_soul(text: str) -> Soul:
    """Read the traits from the text, not the seed, so that edits count. Prose has no traits."""
    text = "\n".join(text.splitlines())
    fields = {label.strip().casefold(): value.strip() for label, value in _FIELD.findall(text)}
    levels = {t: re.match(r"[01]?[.,]\d+|[01]\b", fields.get(t.casefold(), "")) for t in TRAITS}
    seed = re.fullmatch(r"-?\d{1,100}", fields.get("seed", ""))
    return Soul(
        seed=int(seed[0]) if seed else None,
        traits={t: float(level[0].replace(",", ".")) for t, level in levels.items() if level},
        humour=fields.get("humour"),
        origin={part: fields[part.casefold()] for part in ORIGIN if part.casefold() in fields},
    )


def band(trait: str, level: float) -> tuple[str, str]:
    """The label and the behaviour that go with this level of a trait."""
    return TRAITS[trait][min(int(level * 3), 2)]


def _draw(seed: int, purpose: str, count: int) -> int:
    # The random module promises the same numbers across versions only for random() itself.
    return int.from_bytes(sha256(f"{seed}:{purpose}".encode()).digest()) % count


def _soul_text(seed: int) -> str:
    def scales(traits: dict[str, Bands]) -> str:
        levels = {trait: _draw(seed, trait, 101) / 100 for trait in traits}
        return "\n".join(f"- **{t}:** {n:.2f} ({band(t, n)[0]})" for t, n in levels.items())

    def choice(label: str, pool: Sequence[str]) -> str:
        return f"- **{label}:** {pool[_draw(seed, label, len(pool))]}"

    blocks = (
        "# Soul",
        f"**Seed:** {seed}",
        "## Personality",
        scales(BIG_FIVE),
        "## Communication style",
        scales(STYLE) + "\n" + choice("Humour", HUMOURS),
        "## Origin",
        "\n".join(choice(part, pool) for part, pool in ORIGIN.items()),
        "The origin is a story, not a fact. Only your owner can change this file.",
    )
    return "\n\n".join(blocks) + "\n"
