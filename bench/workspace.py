"""Times the compliance check, the node's upkeep and the bin/ scripts.

Run it alone with: python -m bench.workspace
"""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median

from node.config import Config, save_config
from node.home import Home
from node.memory.adopt.adopt import adopt
from node.memory.check.observe import observe
from node.memory.tools.toolbox import Toolbox
from node.memory.upkeep.recap import write_recap
from node.memory.upkeep.schedule import Upkeep
from protocol.formats.daily import daily_header

DAYS, TASKS = 3653, 5000
HOOK = b'{"hook_event_name": "PostToolUse"}'
SENTENCE = "the build server cache was moved to a new disk after we found that tests ran slowly"


def measure() -> dict[str, float]:
    """Median milliseconds."""
    with tempfile.TemporaryDirectory() as folder:
        home, config = Home(folder), Config(name="bench")
        save_config(home, config)
        adopt(home, config, seed=1)
        workspace = config.workspace_in(home)
        write_recap(workspace)  # or the first checkpoint would start one beside the timed runs
        results = _time_all(home, config, "new workspace")
        _add_ten_years(workspace)
        results |= _time_all(home, config, "ten years, none archived")
        began = time.perf_counter()
        _run(workspace / "bin/memory-maintenance", "--force")
        results["archiving ten years"] = (time.perf_counter() - began) * 1000
        return results | _time_all(home, config, "ten years", running=True)


def _time_all(home: Home, config: Config, size: str, running: bool = False) -> dict[str, float]:
    workspace = config.workspace_in(home)
    jobs: dict[str, Callable[[], object]] = {
        "evidence for a peer": partial(observe, workspace),
        "check": partial(_run, sys.executable, "-m", "node", "--home", home.path, "check"),
        "bin/auto-checkpoint": partial(_run, workspace / "bin/auto-checkpoint"),
        "bin/session-recap": partial(_run, workspace / "bin/session-recap"),
    }
    results = {f"{name} ({size})": _median(job) for name, job in jobs.items()}
    if running:
        toolbox = Toolbox(home, "bench")
        listing = partial(toolbox.call, "task_control", {"action": "list"})
        results[f"task_control list ({size})"] = _median(listing)
        upkeep = Upkeep(home, config, patience=None)
        while upkeep.tick():
            pass
        results[f"idle tick ({size})"] = _median(upkeep.tick, 1001)
    return results


def _add_ten_years(workspace: Path) -> None:
    chance, now = random.Random(1), datetime.now().astimezone()

    def sentence() -> str:
        return " ".join(chance.choices(SENTENCE.split(), k=9))

    for day in (date.today() - timedelta(days) for days in range(1, DAYS)):
        entries = "".join(f"- {sentence()}\n" for _ in range(chance.randint(5, 80)))
        header = chance.choice([daily_header(day), f"# Notes for {day:%b %d, %Y}"])
        (workspace / f"memory/{day}.md").write_text(f"{header}\n\n## Work\n{entries}", "utf-8")
    with (workspace / "memory/active-tasks.md").open("a") as file:
        for number in range(TASKS):
            moment = now - timedelta(hours=17 * number)
            file.write(
                f'- task_id: T-{moment:%Y%m%d}-{number % 1000:03}\n  title: "{sentence()}"\n'
                f"  status: {'done' if number else 'running'}\n  owner: main\n"
                f"  success_criteria:\n    - {sentence()}\n  artifacts:\n    - SOUL.md\n"
                f'  next_action: "{sentence()}"\n'
                f"  updated_at: {moment:%Y-%m-%d %H:%M} America/Montreal\n\n"
            )


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, input=HOOK, capture_output=True)
    if done.returncode > 1 or done.stderr:
        raise RuntimeError(f"{command} failed: {done.stdout!r} {done.stderr!r}")


def _median(job: Callable[[], object], rounds: int = 7) -> float:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        job()
        times.append((time.perf_counter() - began) * 1000)
    return median(times)


if __name__ == "__main__":
    for name, took in measure().items():
        print(f"{name:<52}{took:>10.2f} ms")
