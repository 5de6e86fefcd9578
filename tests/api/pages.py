"""Using the dashboard in a browser."""

from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.support.nodes import read, wait_for

expect.set_options(timeout=30_000)


def sign_in(browser, node, **options):
    page = browser.new_page(**options)
    page.goto(node.call("dashboard")["url"])
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    return page


@contextmanager
def faultless(page):
    """Fails on a script error, a breach of the content policy or a request to elsewhere."""
    faults, own = [], page.url.partition("#")[0]
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda said: "Failed to load" in said.text or faults.append(said.text),
        "request": lambda request: request.url.startswith(own) or faults.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    yield page
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert faults == []


def visit(page, view, **parameters):
    page.evaluate("to => { location.hash = to }", f"/{view}?{urlencode(parameters)}")
    expect(page.locator(f"main > [data-key={view}]")).to_be_visible()


def press(within, name):
    within.get_by_role("button", name=name).click()


def everywhere(mesh, path, content):
    wait_for(lambda: all(read(node.vault / path) == content for node in mesh), f"{path} to sync")
