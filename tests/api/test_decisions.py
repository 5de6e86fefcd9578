"""The page at the moments that matter: what it says, and what a yes covers."""

import re
import shutil
import signal
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from node.cli.main import main
from protocol.errors import LoremeshError
from tests.api.pages import everywhere, press, visit
from tests.support.nodes import NodeProcess, read, save, start_mesh, wait_for

TOKEN, OTHER_TOKEN = ("ghp_" + letters * 4 for letters in ("a1B2c3D4e", "Z9y8X7w6v"))
_COVERED = """() => {
  const toast = document.querySelector(".toast");
  return [...document.querySelectorAll("main button, main a, #views a")].filter((control) => {
    control.focus();
    const [a, b] = [control, toast].map((element) => element.getBoundingClientRect());
    return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  }).map((control) => control.textContent);
}"""


@pytest.fixture(scope="module")
def mesh(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mesh")
    with ExitStack() as stack:
        yield start_mesh(stack, [NodeProcess(folder, name) for name in ("desk", "pi")])


@pytest.fixture
def cli(mesh, capsys):
    def run(*words, code=0):
        assert main(["--home", str(mesh[0].home.path), *words]) == code
        return "".join(capsys.readouterr())

    return run


def test_a_yes_covers_only_the_deletions_that_it_named(page, mesh, cli):
    desk, pi = mesh
    for folder, count in (("old", 60), ("trips", 30), ("work", 30)):
        for n in range(count):
            save(desk.vault / f"{folder}/{n}.md", f"{folder} {n}\n")
    desk.sync()
    shutil.rmtree(desk.vault / "old")
    visit(page, "held")
    press(page, "Apply everywhere: 60 files in old/")
    expect(page.get_by_role("dialog")).to_contain_text("Deleted: 60 files in old/")
    for folder in ("trips", "work"):
        shutil.rmtree(desk.vault / folder)
    press(page.get_by_role("dialog"), "Apply everywhere")
    expect(page.get_by_role("status")).to_contain_text("Released 60 files.")
    titles = page.get_by_role("heading", level=2)
    expect(titles).to_have_text(["Deleted in trips/30", "Deleted in work/30"])
    desk.sync()
    assert [len(list(pi.vault.glob(f"{top}/*"))) for top in ("old", "trips", "work")] == [0, 30, 30]
    press(page, "Bring them back: 30 files in trips/")
    expect(titles).to_have_text(["Deleted in work/30"])
    [shown] = re.findall(r"^work/ +(\w+) +30 files deleted", cli("held"), re.M)
    assert cli("held", "--undo", shown) == "Put back 30 files.\n"
    assert "changed since it was shown" in cli("release", "--shown", shown, code=3)
    assert len(list(desk.vault.glob("[tw]*/*"))) == 60


def test_a_file_is_shared_only_after_a_yes_to_those_very_bytes(page, mesh):
    desk, pi = mesh
    save(desk.vault / "keys.md", f"{TOKEN}\n")
    desk.sync()
    visit(page, "held")
    press(page, "Share anyway")
    page.keyboard.press("Enter")  # Cancel has the focus
    expect(page.locator("dialog, [aria-busy]")).to_have_count(0)
    press(page, "Share anyway")
    expect(page.get_by_role("dialog")).to_contain_text("a GitHub token on line 1.")
    save(desk.vault / "keys.md", both := f"{TOKEN}\n{OTHER_TOKEN}\n")
    press(page, "Share it")
    expect(page.locator(".toast.bad")).to_contain_text("changed since it was shown")
    expect(page.get_by_role("main")).to_contain_text("a GitHub token on line 2")
    desk.sync()
    assert not (pi.vault / "keys.md").exists()
    press(page, "Share anyway")
    expect(page.locator(".toast")).to_have_count(0)
    press(page, "Share it")
    everywhere(mesh, "keys.md", both.encode())


def test_a_shared_note_that_is_held_can_be_undone_or_moved_out(page, mesh, tmp_path):
    desk, pi = mesh
    for name in ("a.md", "b.md"):
        save(desk.vault / name, f"{name}\n")
    desk.sync()
    for name in ("a.md", "b.md"):
        save(desk.vault / name, f"{name}\n{TOKEN}\n")
    visit(page, "held")
    press(page, "Undo: a.md")
    wait_for(lambda: read(desk.vault / "a.md") == b"a.md\n")
    expect(page.get_by_role("main")).not_to_contain_text("out of the vault")
    (desk.vault / "b.md").rename(tmp_path / "b.md")
    desk.sync()
    assert read(pi.vault / "b.md") == b"b.md\n"
    press(page, "Bring them back: 1 file")
    everywhere(mesh, "b.md", b"b.md\n")


def test_a_paused_member_needs_attention(page, mesh, cli):
    desk, pi = mesh
    visit(page, "mesh")
    away = pi.vault.rename(pi.home.path / "away")
    save(desk.vault / "meanwhile.md", "saved\n")
    card = page.get_by_role("article", name="pi", exact=True)
    expect(card).to_contain_text("PausedNo sync, as its vault folder is missing")
    expect(page.locator(".notices")).to_contain_text("Sync is paused on pi")
    assert re.search(r"^pi +\w+ +paused", cli("status"), re.M)
    away.rename(pi.vault)


def test_a_failed_repair_says_why_and_its_message_is_in_nobodys_way(page, mesh, cli, stack):
    archive = mesh[1].workspace / "memory/archive"
    visit(page, "mesh")
    expect(page.get_by_role("button", name="Repair")).to_have_count(0)
    shutil.rmtree(archive)
    save(archive, "a file, where the folder should be\n")
    save(old := archive.with_name("2020-01-01.md"), "# 2020-01-01\n")
    for undo in (archive.mkdir, archive.unlink, old.unlink):
        stack.callback(undo)
    press(page, "Check: pi")
    press(page, "Repair: pi")
    expect(page.locator(".toast.bad")).to_contain_text("Could not archive old daily files: a file")
    assert page.evaluate(_COVERED) == []
    size = page.viewport_size
    page.set_viewport_size({"width": 340, "height": 600})
    assert page.evaluate(_COVERED) == []
    page.set_viewport_size(size)
    page.get_by_role("article", name="pi", exact=True).get_by_role("link").click()
    expect(page.get_by_text("Fix, on pi: Files that were there")).to_be_visible()
    expect(page.locator(".toast")).to_have_count(0)
    said = cli("check", "pi", "--fix", code=1)
    assert "Could not repair on pi: archive-dailies: a file is where a folder should be" in said
    assert "fix, on pi: " in said


def test_lost_memory_is_restored_from_the_page_and_a_quarantine_says_what_ends_it(page, mesh):
    workspace = mesh[0].workspace
    soul = (workspace / "SOUL.md").read_bytes()
    for name in ("SOUL.md", "MEMORY.md", "AGENTS.md"):
        (workspace / name).unlink()
    for name in ("memory", ".learnings"):
        shutil.rmtree(workspace / name)
    visit(page, "findings")
    press(page, "Check: desk")
    expect(page.locator(".notice.bad")).to_contain_text("syncs again by itself once it scores 50")
    press(page, "Restore files: desk")
    expect(page.locator(".toast.good")).to_contain_text(re.compile("from backups: .*SOUL.md"))
    expect(page.get_by_role("button", name="Restore files")).to_have_count(0)
    expect(page.locator(".notice.bad")).to_have_count(0)
    assert (workspace / "SOUL.md").read_bytes() == soul


def test_an_overwritten_memory_file_is_restored_from_its_backup(page, mesh):
    rules = (path := mesh[0].workspace / "PRINCIPLES.md").read_bytes()
    save(path, "# Principles\n\nBe brief.\n")
    save(path.with_name("SOUL.md"), "")
    visit(page, "findings")
    press(page, "Check: desk")
    expect(page.get_by_role("button", name="Restore")).to_have_text(
        ["Restore files", "Restore backup"]  # one for each file
    )
    press(page, "Restore files: desk")
    expect(page.locator(".toast.good")).to_contain_text("Restored from backups: SOUL.md.")
    press(page, "Restore backup: PRINCIPLES.md")
    press(page, "Restore it")
    expect(page.locator(".toast.good")).to_contain_text("Restored from backups: PRINCIPLES.md")
    assert path.read_bytes() == rules
    with pytest.raises(LoremeshError, match="has not shrunk"):
        mesh[0].call("restore_backup", file="../config.toml")


def test_an_invitation_follows_its_own_code(page, mesh, cli, tmp_path, stack):
    desk, pi = mesh
    stack.callback((new := NodeProcess(tmp_path, "new")).launch().stop)
    visit(page, "invite")
    press(page, "Create an invitation")
    code = page.get_by_text("loremesh up --join").inner_text().split()[3]
    spec = new.ready().workspace / "MEMORY_SPEC.md"
    save(spec, re.sub(r"(Version:\W*)1", r"\g<1>2", original := spec.read_text(), count=1))
    with pytest.raises(LoremeshError, match="incompatible"):
        new.call("join", code=code, at=desk.address)
    refusal = re.compile("refused. new runs MEMORY_SPEC 2.* The code still works", re.S)
    expect(page.locator(".notice")).to_contain_text(refusal)
    save(spec, original)
    new.join(pi)  # by another member's code
    wait_for(lambda: "new" in desk.states())
    page.reload()
    expect(page.get_by_text("Waiting for it to join")).to_be_visible()
    spare = desk.call("invite")["code"]
    press(page, f"Cancel: {code}")
    expect(page.get_by_role("heading", name="The invitation is cancelled")).to_be_visible()
    expect(page.get_by_role("listitem")).to_contain_text(spare)
    cli("invite", "--cancel", spare.lower())
    assert re.findall(r"writer +(\w+)", cli("invite", "--list")) == [
        "cancelled",
        "cancelled",
        "used",
    ]
    new.call("leave")
    with pytest.raises(LoremeshError, match="was cancelled"):
        new.call("join", code=code, at=desk.address)


def test_a_suspended_node_is_not_shown_as_live(page, mesh):
    visit(page, "mesh")
    mesh[0].process.send_signal(signal.SIGSTOP)
    try:
        press(page, "Check: desk")
        expect(page.get_by_role("heading", name="The node is not answering")).to_be_visible()
        expect(page.get_by_text("Live", exact=True)).to_have_count(0)
        expect(page.locator(".toast.bad")).to_be_visible()
    finally:
        mesh[0].process.send_signal(signal.SIGCONT)
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    expect(page.locator(".toast")).to_have_count(0)


def test_after_a_restart_activity_is_whole_and_a_code_is_known_to_be_dead(page, mesh):
    desk, pi = mesh
    visit(page, "invite")
    press(page, "Create an invitation")
    expect(page.get_by_text("Waiting for it to join")).to_be_visible()
    bookmark = desk.call("dashboard")["url"]
    desk.stop()
    for n in range(30):
        save(pi.vault / f"away/{n}.md", f"{n}\n")
    for n in range(3):
        save(pi.vault / "typing.md", "word\n" * (n + 1))
        pi.sync()
    desk.start()
    page.goto(bookmark)
    expect(page.get_by_role("heading", name="Mesh", exact=True)).to_be_visible()
    visit(page, "invite")
    expect(page.get_by_role("heading", name="The invitation no longer works")).to_be_visible()
    desk.call("announce", kind="note", text="הגיבוי נבדק, הכול תקין!")
    visit(page, "activity")
    expect(page.get_by_role("link", name="away/")).to_have_count(30)
    expect(page.get_by_text("typing.md")).to_have_count(1)
    expect(page.get_by_text("pi created typing.md")).to_contain_text("3 saves since")
    expect(page.locator("q")).to_have_css("direction", "rtl")
