"""The dashboard in Chromium, against one mesh of three real nodes."""

import re
import shlex
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from node.cli.main import main
from tests.api.pages import press, visit
from tests.support.nodes import NodeProcess, all_connected, read, save, start_mesh, wait_for

HTML_NAME = '<img src=x onerror="window.hit=1">'
HTML_PATH = "<svg onload=hit=1>/<b>#1 & 100%?.md"
HTML_TEXT = "<script>window.hit=1</script><img src=x onerror=hit=1>"
VIEWS = ("mesh", "findings", "conflicts", "held", "history", "activity", "invite")


@pytest.fixture(scope="module")
def mesh(browser, tmp_path_factory):
    """With conflicts between desk and the node whose name is HTML."""
    folder = tmp_path_factory.mktemp("mesh")
    with ExitStack() as stack:
        nodes = [NodeProcess(folder, name) for name in ("desk", "pi", HTML_NAME)]
        desk, _, odd = start_mesh(stack, nodes)
        paths = ("a.md", HTML_PATH)
        for path in paths:
            save(desk.vault / path, "# Plan\n\nShip soon\n")
        desk.sync()
        odd.stop()
        for node, line in ((odd, HTML_TEXT), (desk, "Ship on Friday")):
            for path in paths:
                save(node.vault / path, f"# Plan\n\n{line}\n")
        desk.sync()
        all_connected(*nodes[:2], odd.start())
        desk.sync()
        yield nodes


def test_edits_and_notes_are_pushed_to_the_page(browser, mesh):
    desk, pi, _ = mesh
    with browser.new_page() as page:
        page.add_init_script("window.setInterval = () => {}")  # so that polling cannot do it
        page.goto(desk.call("dashboard")["url"])
        expect(page.get_by_text("Live", exact=True)).to_be_visible()
        assert "token" not in page.url
        (check := page.get_by_role("button", name="Check: pi")).focus()
        save(pi.vault / "live.md", "new\n")
        expect(page.get_by_text("pi created live.md")).to_be_visible()
        desk.call("announce", kind="note", text="Backups verified")
        expect(page.get_by_text("desk noted Backups verified")).to_be_visible()
        expect(check).to_be_focused()


def test_a_peer_is_checked_and_repaired(page, mesh):
    desk, pi, _ = mesh
    visit(page, "mesh")
    card = page.get_by_role("article", name="pi", exact=True)
    expect(card.get_by_role("listitem")).to_have_text([re.compile(r"\D100$")] * 5)
    (pi.workspace / "memory/archive").rmdir()
    press(card, "Check")
    expect(page.get_by_role("status")).to_contain_text("with 1 finding")
    report = next(r for r in desk.call("reports", member="pi")["reports"] if r["checker"] == "desk")
    expect(card.locator("strong")).to_have_text(str(report["score"]))
    expect(card.get_by_role("img")).to_have_accessible_name(re.compile(f"{report['score']} to 100"))
    card.get_by_role("link", name="1 finding").click()
    expect(page.get_by_text("The folder memory/archive/ must exist")).to_be_visible()
    press(page, "Repair: pi")
    expect(page.get_by_role("status")).to_contain_text("Repaired: made the archive folder")
    expect(page.get_by_role("heading", name="No findings")).to_be_visible()
    assert (pi.workspace / "memory/archive").is_dir()


def test_own_findings_show_the_line_and_the_fix(page, mesh):
    lessons = mesh[0].workspace / ".learnings/lessons.md"
    save(lessons, "# Lessons\n\n- [pattern] Small commits\n")
    visit(page, "findings")
    press(page, "Check: desk")
    expect(page.get_by_text(".learnings/lessons.md:3")).to_be_visible()
    expect(page.get_by_text("Fix: End the line with (YYYY-MM-DD).")).to_be_visible()


def test_html_stays_text_and_every_view_fits_a_phone(page, mesh, stack):
    mesh[0].call("announce", kind="note", text=HTML_TEXT)
    with (mesh[2].vault / HTML_PATH).open("a") as note:
        note.write(f"\nAgain: {HTML_TEXT}\n")
    stack.callback(page.set_viewport_size, page.viewport_size)
    page.set_viewport_size({"width": 340, "height": 700})
    for view, parameters, texts in [
        ("mesh", {}, [HTML_NAME]),
        ("findings", {}, [HTML_NAME]),
        ("conflicts", {"path": HTML_PATH}, [HTML_NAME, HTML_PATH, HTML_TEXT]),
        ("held", {}, []),
        ("history", {}, [HTML_NAME, HTML_PATH]),
        ("activity", {}, [HTML_NAME, HTML_PATH, HTML_TEXT]),
        ("invite", {}, []),
        ("history", {"path": HTML_PATH}, [HTML_NAME, HTML_PATH, HTML_TEXT]),
    ]:
        visit(page, view, **parameters)
        for text in texts:
            expect(page.get_by_role("main")).to_contain_text(text)
        assert page.locator("main :is(img, script, [onload])").count() == 0
        assert page.evaluate("[window.hit, document.documentElement.scrollWidth]") == [None, 340]


def test_the_command_opens_a_browser_without_showing_it_the_token(
    browser, mesh, tmp_path, monkeypatch
):
    desk, words = mesh[0], tmp_path / "words"
    save(opener := tmp_path / "opener", f'#!/bin/sh\necho "$@" > {shlex.quote(str(words))}\n')
    opener.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(opener))
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    assert main(["--home", str(desk.home.path), "dashboard"]) == 0
    opened = wait_for(lambda: read(words)).decode().strip()
    assert opened == (desk.home.path / "dashboard.html").as_uri()
    assert (desk.home.path / "dashboard.html").stat().st_mode & 0o077 == 0
    with browser.new_page(color_scheme="dark") as page:
        page.goto(opened)
        expect(page.get_by_text("3 of 3 members online")).to_be_visible()
        expect(page.locator("body")).to_have_css("background-color", "rgb(17, 18, 23)")


def test_over_ssh_the_command_prints_the_tunnel(mesh, monkeypatch, capsys):
    monkeypatch.setenv("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.7 2222")
    monkeypatch.setenv("LOGNAME", "pi")
    assert main(["--home", str(mesh[0].home.path), "dashboard"]) == 0
    said, result = capsys.readouterr().out, mesh[0].call("dashboard")
    port = result["api"].rpartition(":")[2]
    assert f"ssh -p 2222 -N -L {port}:127.0.0.1:{port} pi@192.0.2.7\n" in said
    assert result["url"] in said


def test_a_new_node_from_empty_views_to_a_second_member_and_a_restart(browser, tmp_path, stack):
    first, second = NodeProcess(tmp_path, "first"), NodeProcess(tmp_path, "second")
    signed = stack.enter_context(first).call("dashboard")
    page = stack.enter_context(browser.new_page())
    page.goto(signed["api"])
    expect(page.get_by_text("Sign in from a terminal")).to_be_visible()
    page.goto(signed["url"])
    titles = ["No other members yet", "No findings", "No conflicts", "Nothing is held"]
    titles += ["No history yet", "No edits lately", "Add a member"]
    for view, title in zip(VIEWS, titles, strict=True):
        page.get_by_role("navigation", name="Views").get_by_role("link", name=view).click()
        expect(page.get_by_role("heading", name=title)).to_be_visible()

    press(page, "Invite read-only")
    _, _, *options = page.get_by_text("loremesh up --join").inner_text().split()
    stack.callback(second.launch(*options).stop)
    expect(page.get_by_role("heading", name="second has joined")).to_be_visible()
    visit(page, "mesh")
    card = page.get_by_role("article", name="second")
    expect(card).to_contain_text("Connected")
    expect(card).to_contain_text("Read-only")
    second.stop()
    expect(card).to_contain_text("Last contact just now")
    expect(card.get_by_role("button", name="Check")).to_be_disabled()

    assert signed["token"] not in str(page.context.storage_state())
    first.stop()
    expect(page.get_by_text("The node is not answering")).to_be_visible()
    assert first.start().call("dashboard") == signed  # the port too, so a bookmark lasts
    expect(page.get_by_text("Sign in from a terminal")).to_be_visible()
    page.goto(signed["url"])
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
