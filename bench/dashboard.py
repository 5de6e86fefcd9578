"""Times each view of the dashboard in Chromium, from the click until it is painted.

Run it alone with: python -m bench.dashboard
"""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from urllib.request import Request, urlopen

from playwright.sync_api import Browser

from tests.api.chromium import chromium
from tests.support.nodes import NodeProcess, all_connected, save, start_mesh, wait_for

ROUNDS = 5
# Notes, and how many of them are in conflict and held.
SIZES = {"small": (20, 2, 2), "10,000 notes": (10_000, 1000, 3000)}
VIEWS = {name: name for name in ("mesh", "findings", "conflicts", "held", "history", "activity")}
VIEWS |= {"history, one note": "history?path=0/0.md", "history, a search": "history?find=7"}

_TIME_A_VIEW = """async (target) => {
  const show = (to) => new Promise((done) => {
    const main = document.querySelector("main");
    new MutationObserver((_, observer) => {
      if (main.firstChild.dataset.key !== to.split("?")[0]) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(done));
    }).observe(main, { childList: true });
    location.hash = `/${to}`;
  });
  await show("invite");
  (await import("/api.js")).forget();
  const began = performance.now();
  await show(target);
  return performance.now() - began;
}"""


def measure() -> dict[str, float]:
    """Median milliseconds, with nothing remembered by the page."""
    results = {}
    with chromium() as browser:
        for size, counts in SIZES.items():
            with ExitStack() as stack:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                times = _time_views(browser, _make_mesh(stack, folder, *counts))
            results |= {f"{label} ({size})": took for label, took in times.items()}
    return results


def _make_mesh(
    stack: ExitStack, folder: Path, notes: int, conflicts: int, held: int
) -> NodeProcess:
    desk, laptop = start_mesh(stack, [NodeProcess(folder, name) for name in ("desk", "laptop")])

    def write(node: NodeProcess, count: int, state: str) -> None:
        for n in range(count):
            body = "".join(f"- Line {line} of note {n}, in some detail.\n" for line in range(80))
            save(node.vault / f"{n * 10 // notes}/{n}.md", f"# Note {n}\n\n{state}\n\n{body}")

    write(desk, notes, "New")
    desk.call("sync")
    laptop.stop()
    write(laptop, conflicts, "Changed on the laptop")
    write(desk, conflicts, "Changed at the desk")
    desk.call("sync")
    all_connected(desk, laptop.start())
    desk.call("sync")
    for n in range(held):
        save(desk.vault / f"agents/{n}/SOUL.md", f"# Soul {n}\n")

    def is_ready() -> bool:
        vault = desk.status()["vault"]
        return (vault["conflicts"], vault["held"], vault["pending"]) == (conflicts, held, 0)

    wait_for(is_ready, "the conflicts and the held files", 120, 0.2)
    return desk


def _time_views(browser: Browser, node: NodeProcess) -> dict[str, float]:
    signed = node.call("dashboard")

    def scrape() -> float:
        headers = {"Authorization": f"Bearer {signed['token']}"}
        began = time.perf_counter()
        with urlopen(Request(f"{signed['api']}/metrics", headers=headers)) as response:
            response.read()
        return (time.perf_counter() - began) * 1000

    with browser.new_page() as page:
        page.goto(signed["url"], wait_until="commit")
        drawn = page.wait_for_function("() => document.querySelector('h1') && performance.now()")
        times = {"first load": drawn.json_value()}
        for label, target in VIEWS.items():
            times[label] = median(page.evaluate(_TIME_A_VIEW, target) for _ in range(ROUNDS))
    return times | {"metrics": median(scrape() for _ in range(ROUNDS))}


if __name__ == "__main__":
    for label, milliseconds in measure().items():
        print(f"{label:<52}{milliseconds:9.1f} ms")
