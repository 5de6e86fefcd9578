"""Times every MCP tool in a running server, through the official client.

Run it alone with: python -m bench.agent
"""

import asyncio
import random
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from itertools import accumulate
from pathlib import Path
from statistics import median

from mcp import Client, StdioServerParameters

from node.config import Config, save_config
from node.home import Home
from node.memory.adopt.adopt import adopt

ROUNDS = 15
SIZES = {"small": 20, "10,000 notes": 10_000}
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = ["".join(random.Random(n).choices(_SYLLABLES, k=2 + n % 3)) for n in range(30_000)]

# Words are drawn by Zipf's law, so the first is in every note and the thousandth in one of twenty.
CALLS: dict[str, Callable[[int], dict[str, object]]] = {
    "search": lambda n: {"query": f"{WORDS[100 + n]} {WORDS[1000 + n]}"},
    "search, a word in every note": lambda n: {"query": WORDS[n % 3]},
    "search, no note has all words": lambda n: {"query": " ".join(WORDS[50 + n :: 4000])},
    "search, a question": lambda n: {
        "query": "what did the " + " ".join(WORDS[rank + n] for rank in (3, 30, 100, 300, 3000))
    },
    "context": lambda n: {},
    "context, at start": lambda n: {"start": True},
    "memory_list": lambda n: {},
    "memory_read": lambda n: {"file": "MEMORY.md"},
    "memory_write": lambda n: {"file": "SELF.md", "content": f"# Self\n\n{n}\n"},
    "write_note": lambda n: {"content": f"note {n}"},
    "write_journal": lambda n: {"event": f"event {n}"},
    "record_lesson": lambda n: {"tag": "pattern", "content": f"lesson {n}"},
    "record_prediction": lambda n: {"decision": f"d{n}", "prediction": "p", "confidence": "Low"},
    "promote_note": lambda n: {"note_id": f"{date.today()}.{n + 1}"},
    "task_control, create": lambda n: {"action": "create", "goal": f"task {n}"},
    "task_control, list": lambda n: {"action": "list"},
    "identity_update": lambda n: {"section": "Name", "content": f"name {n}"},
    "soul_info": lambda n: {},
    "soul_explain": lambda n: {},
    "bootstrap_complete": lambda n: {},
    "lore_write": lambda n: {"path": "log.md", "content": f"line {n}"},
    "lore_read": lambda n: {"path": "log.md"},
    "mesh_status": lambda n: {},
}


def measure() -> dict[str, float]:
    """Median milliseconds for each call, with the node stopped."""
    results = {}
    for size, notes in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            times = asyncio.run(_time_calls(_make_node(Path(folder), notes)))
        results |= {f"{label} ({size})": took for label, took in times.items()}
    return results


def _make_node(folder: Path, notes: int) -> Home:
    """The workspace grows with the vault: 10,000 notes go with 500 tasks and 1,000 days."""
    home = Home(folder)
    config = Config(name="bench", writes_per_minute=10_000, writes_per_hour=10_000)
    save_config(home, config)
    adopt(home, config, seed=1)
    chance = random.Random(1)
    weights = list(accumulate(1 / (rank + 1) for rank in range(len(WORDS))))

    def save(path: Path, opening: str, least: int, most: int) -> None:
        words = chance.choices(WORDS, cum_weights=weights, k=chance.randint(least, most))
        lines = (" ".join(words[at : at + 12]) for at in range(0, len(words), 12))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(opening + "".join(f"- {line}\n" for line in lines))

    for n in range(notes):
        save(config.vault_in(home) / f"{n % 20}/{n % 17}/{n}.md", f"# Note {n}\n", 70, 1100)
    memory = config.workspace_in(home) / "memory"
    for age in range(1, notes // 10 + 1):
        day = date.today() - timedelta(days=age)
        save(memory / ("archive" if age > 29 else "") / f"{day}.md", f"# {day}\n", 50, 500)
    task = "- task_id: T-20260101-{:03}\n  title: Old\n  status: done\n  updated_at: 2026-01-01\n"
    (memory / "active-tasks.md").write_text("".join(map(task.format, range(notes // 20))))
    return home


async def _time_calls(home: Home) -> dict[str, float]:
    words = ["-m", "node", "--home", str(home.path), "mcp"]
    began = time.perf_counter()
    async with Client(StdioServerParameters(command=sys.executable, args=words)) as client:
        await client.list_tools()
        times = {"server start": (time.perf_counter() - began) * 1000}

        async def timed(tool: str, arguments: dict[str, object]) -> float:
            began = time.perf_counter()
            result = await client.call_tool(tool, arguments)
            if result.is_error:
                raise RuntimeError(f"{tool}: {result.content}")
            return (time.perf_counter() - began) * 1000

        times["first search, building the index"] = await timed("search", {"query": "first"})
        for label, arguments in CALLS.items():
            tool = label.partition(",")[0]
            times[label] = median([await timed(tool, arguments(n)) for n in range(ROUNDS)])
    return times


if __name__ == "__main__":
    for label, milliseconds in measure().items():
        print(f"{label:<52}{milliseconds:9.1f} ms")
