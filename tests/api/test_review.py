"""The Conflicts and History views in a browser, against two real nodes."""

import re
import shutil
import struct
import zlib
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.api.pages import everywhere, press, visit
from tests.support.nodes import NodeProcess, all_connected, read, save, start_mesh, tree, wait_for

TRIP = """---
price: {price}
---
# Trip

We leave on {day} at nine.

{stove}- tent

Ask {who} about the keys.

Book the {boat} ferry.
"""
LONG = "".join(f"Line {number} of a long note.\n" for number in range(300))


def trip(price=10, day="Monday", stove="- stove\n", who="Kim", boat="early"):
    return TRIP.format(**locals())


def png(width, height, colour):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress((b"\0" + bytes(colour) * width) * height)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (header, pixels, b"IEND")))


FORKS = {  # at the start, on pi, and on desk
    "trip.md": (
        trip(),
        trip(price=12, day="Tuesday", stove="", boat="late"),
        trip(day="Friday", who="Lee", boat="noon"),
    ),
    "logo.png": (png(8, 8, (0, 0, 0)), png(120, 80, (200, 40, 40)), png(60, 90, (40, 40, 200))),
    "merged.md": (LONG, "From pi.\n" + LONG, LONG + "From desk.\n"),
    **{
        f"plan {n}.md": [f"Ship {n} {day}\n" for day in ("soon", "today", "late")] for n in range(5)
    },
}


@pytest.fixture(scope="module")
def mesh(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mesh")
    with ExitStack() as stack:
        desk, pi = start_mesh(stack, [NodeProcess(folder, name) for name in ("desk", "pi")])
        for path, (start, *_) in [*FORKS.items(), ("draft.md", ["To be renamed twice.\n"])]:
            save(desk.vault / path, start)
        desk.sync()
        pi.stop()
        for side, node in enumerate((pi, desk), 1):
            (node.vault / "draft.md").rename(node.vault / f"name by {node.name}.md")
            for path, texts in FORKS.items():
                save(node.vault / path, texts[side])
        desk.sync()
        all_connected(desk, pi.start())
        desk.sync()
        yield desk, pi


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def chosen_version(page):
    return page.get_by_role("article", name="Chosen version")


def commit(node, path, content):
    save(node.vault / path, content)
    node.sync()
    return node.call("log", path=path, limit=1)["commits"][0]["commit"]


def tab_to(page, target, presses):
    page.get_by_role("button", name="Skip to the content").press("Enter")
    for _ in range(presses):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"it is more than {presses} presses of Tab away")


def test_each_clash_is_chosen_apart_with_a_preview_and_can_be_undone(page, mesh):
    before = read(mesh[0].vault / "trip.md")
    visit(page, "conflicts", path="trip.md")
    day, boat = region(page, "Line 6"), region(page, "Line 12")
    expect(day.locator("mark")).to_have_text(["Tuesday", "Friday"])
    expect(day.get_by_role("group", name="Merged lines below")).to_contain_text("tent")
    expect(day.get_by_role("article", name="desk")).to_contain_text("In the vault now")
    press(day, "Keep this: pi")
    expect(page.get_by_role("article", name="Result").locator("ins")).to_have_count(1)
    press(boat, "Keep both")
    result = page.get_by_role("article", name="Result")
    expect(result.locator("ins")).to_have_text(
        ["We leave on Tuesday at nine.", "Book the late ferry."]
    )
    assert read(mesh[0].vault / "trip.md") == before
    press(page, "Save this result")
    wanted = trip(12, "Tuesday", "", "Lee", "noon") + "Book the late ferry.\n"
    everywhere(mesh, "trip.md", wanted.encode())
    page.get_by_role("link", name="See or undo the last").click()
    expect(page.get_by_role("article", name="trip.md")).to_contain_text("Resolved trip.md")
    press(page, "Undo this commit")
    press(page.get_by_role("dialog"), "Undo it")
    everywhere(mesh, "trip.md", before)


def test_choosing_a_name_leaves_one_file(page, mesh):
    visit(page, "conflicts", path="name by desk.md")
    press(region(page, "Its name"), "Keep this: pi")
    expect(page.get_by_text("Deletes name by desk.md")).to_be_in_viewport()
    press(page, "Save this result")
    everywhere(mesh, "name by desk.md", None)
    everywhere(mesh, "name by pi.md", b"To be renamed twice.\n")


def test_pictures_have_a_size_and_a_preview(page):
    visit(page, "conflicts", path="logo.png")
    side = page.get_by_role("article", name="Side of pi")
    expect(side).to_contain_text(f"120 \u00d7 80 · {len(FORKS['logo.png'][1])} bytes")
    pixel = "canvas => [...canvas.getContext('2d').getImageData(5, 5, 1, 1).data]"
    assert side.get_by_role("img").evaluate(pixel) == [200, 40, 40, 255]


def test_a_conflict_settled_elsewhere_is_not_replaced_by_the_next(page, mesh):
    visit(page, "conflicts", path="plan 0.md")
    expect(region(page, "plan 0.md")).to_be_visible()
    mesh[1].call("resolve", path="plan 0.md")
    expect(page.get_by_role("heading", name="no longer open")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
    page.get_by_role("link", name="Go to the next conflict").click()
    expect(region(page, "plan 1.md")).to_be_visible()


def test_a_double_click_settles_one_conflict(page, mesh):
    visit(page, "conflicts", path="plan 2.md")
    press(page, "Keep as it stands: plan 2.md")
    expect(region(page, "plan 3.md")).to_be_visible()
    page.mouse.down(click_count=2)  # the late half of a double click
    expect(region(page, "plan 3.md").locator("button:active")).to_be_visible()
    page.mouse.up(click_count=2)
    mesh[0].sync()
    left = {conflict["path"] for conflict in mesh[1].call("conflicts")["conflicts"]}
    assert left & {"plan 2.md", "plan 3.md"} == {"plan 3.md"}


def test_a_conflict_is_settled_by_keyboard_alone(page, mesh):
    visit(page, "conflicts", path="plan 4.md")
    for name in ("Keep both", "Save this result"):
        tab_to(page, region(page, "plan 4.md").get_by_role("button", name=name), 12)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Keep as it stands: plan 4.md")).to_have_count(0)
    everywhere(mesh, "plan 4.md", b"Ship 4 late\nShip 4 today\n")


def test_the_lines_that_a_stale_save_lacked_are_removed_in_one_step(page, mesh):
    desk, pi = mesh
    commit(desk, "stale.md", trip())
    commit(pi, "stale.md", trip() + "Bring a map of the island.\n")
    commit(desk, "stale.md", trip(price=11))
    everywhere(mesh, "stale.md", trip(price=11).encode() + b"Bring a map of the island.\n")
    visit(page, "conflicts", path="stale.md")
    press(page, "Remove the lines after all")
    everywhere(mesh, "stale.md", trip(price=11).encode())


def test_a_version_shows_what_it_changed(page, mesh):
    commit(mesh[0], "long.md", LONG)
    edit = commit(mesh[0], "long.md", text := LONG.replace("150 of a long", "150 of a שלום"))
    commit(mesh[0], "long.md", text.replace("Line 7 ", "Later ") + "שלום עולם, ok\n")
    visit(page, "history", path="long.md")
    expect(chosen_version(page).locator("ins").last).to_have_css("direction", "rtl")
    visit(page, "history", path="long.md", at=edit[:8])
    expect(chosen_version(page).locator("mark")).to_have_text(["long", "שלום"])
    expect(chosen_version(page).locator("ins")).to_have_css("direction", "ltr")
    press(chosen_version(page), "Show 147 more lines")
    expect(chosen_version(page).locator(".line")).to_have_count(301)


def test_a_merged_text_can_be_gone_back_to_after_a_restore(page, mesh):
    visit(page, "history", path="merged.md")
    expect(chosen_version(page)).to_contain_text(re.compile("merged, .*In the vault now"))
    for name, text in (("created", LONG), ("merged", f"From pi.\n{LONG}From desk.\n")):
        page.get_by_role("navigation", name="Versions").get_by_role("link", name=name).click()
        expect(chosen_version(page).get_by_role("heading")).to_contain_text(name)
        press(page, "Restore this version")
        everywhere(mesh, "merged.md", text.encode())


def test_a_deletion_of_many_is_undone_and_a_folder_restored(page, mesh):
    desk, pi = mesh
    for number in range(60):
        save(desk.vault / f"many/{number}.md", f"Note {number}\n")
    desk.sync()
    before = tree(desk.vault / "many")
    shutil.rmtree(desk.vault / "many")
    wait_for(lambda: desk.status()["vault"]["held"] == 60)
    visit(page, "history", path="many/7.md")
    expect(page.get_by_text("It is held on this node")).to_be_visible()
    expect(page.get_by_text("In the vault now")).to_have_count(0)
    desk.call("release", deletions=True)
    visit(page, "history")
    page.get_by_role("listitem").filter(has_text="deleted").get_by_text("57 more").click()
    press(page, "Undo this commit")
    expect(page.get_by_role("dialog")).to_contain_text("Brings back 60 files")
    press(page.get_by_role("dialog"), "Undo it")
    wait_for(lambda: tree(pi.vault / "many") == before)
    first = commit(desk, "many/1.md", "Spoilt\n")
    commit(desk, "many/new.md", "New\n")
    visit(page, "history", folder="many")
    page.get_by_role("link", name=f"Commit {first[:8]}").click()
    press(page, "Restore the folder to before this")
    expect(page.get_by_role("dialog")).to_contain_text("Deletes 1 file: many/new.md")
    commit(desk, "many/unseen.md", "Saved while the question was open\n")
    press(page.get_by_role("dialog"), "Restore it")
    expect(page.get_by_role("status")).to_contain_text("nothing was done")
    press(page, "Restore the folder to before this")
    press(page.get_by_role("dialog"), "Restore it")
    wait_for(lambda: tree(pi.vault / "many") == before)


def test_an_old_link_follows_the_note_and_not_its_name(page, mesh):
    desk = mesh[0]
    first = commit(desk, "Untitled.md", "The first idea\n")
    (desk.vault / "Untitled.md").rename(desk.vault / "Idea.md")
    commit(desk, "Idea.md", "The first idea\nand more\n")
    visit(page, "history", path="Untitled.md")
    expect(page.get_by_role("heading", level=1)).to_have_text("Idea.md")
    commit(desk, "Untitled.md", "Another\n")
    visit(page, "history", path="Untitled.md")
    expect(page.get_by_role("navigation", name="Versions").get_by_role("listitem")).to_have_count(1)
    visit(page, "history", path="Untitled.md", at=first)
    expect(page.get_by_role("heading", level=1)).to_have_text("Idea.md")
    press(page, "Restore this version")
    everywhere(mesh, "Idea.md", b"The first idea\n")
    assert read(desk.vault / "Untitled.md") == b"Another\n"


def test_an_old_version_outlasts_a_reload_and_restore_is_near(page, mesh):
    desk = mesh[0]
    first = commit(desk, "busy.md", "Version 0\n")
    second = commit(desk, "busy.md", "Version 1\n")
    for at in [first, second] * 26:
        desk.call("restore", path="busy.md", at=at)
    visit(page, "history", path="busy.md", at=second)
    page.reload()
    current = page.get_by_role("navigation", name="Versions").locator("[aria-current]")
    expect(current).to_contain_text("desk edited")
    expect(current).to_be_in_viewport()
    current.press("ArrowDown")
    expect(chosen_version(page)).to_contain_text("desk created")
    tab_to(page, page.get_by_role("button", name="Restore this version"), 6)


def test_a_deleted_note_is_found_by_its_name_or_its_text(page, mesh):
    commit(mesh[1], "Café/Recipe.md", "Whisk the crème fraîche.\n")
    (mesh[1].vault / "Café/Recipe.md").unlink()
    everywhere(mesh, "Café/Recipe.md", None)
    visit(page, "history")
    page.get_by_role("searchbox").press_sequentially("rec cafe")
    expect(region(page, "By name")).to_contain_text("Café/Recipe.mdDeleted")
    page.get_by_role("searchbox").fill("creme fraiche")
    expect(region(page, "By text")).to_contain_text("Whisk the crème fraîche.")
    region(page, "By text").get_by_role("link").click()
    press(page, "Restore this version")
    everywhere(mesh, "Café/Recipe.md", "Whisk the crème fraîche.\n".encode())
