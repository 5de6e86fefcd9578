"""Private text that reaches the vault in another shape, and holds that must not be forgotten."""

import bz2
import gzip
import html
import json
import lzma
import random
import shutil
import textwrap
from pathlib import Path

import pytest

from tests.support.vaults import meet
from vault.binding import bind, start_over
from vault.store.index import remove_index

LINES = [f"- A private thought, café number {number}\n" for number in range(12)]
DIARY = "# Memory\n\n## Active Context\n" + "".join(LINES)
SHAPES = {
    "appended to a note": f"start\n{DIARY}",
    "with a heading": f"# For reference\n\n{DIARY}",
    "CRLF and a BOM": "\ufeff" + DIARY.replace("\n", "\r\n"),
    "quoted": textwrap.indent(DIARY, "> "),
    "other bullets and case": DIARY.replace("- A", "  * a"),
    "added to at once": f"{DIARY}- and one more\n",
    "as JSON": json.dumps({"memory": DIARY}),
    "as JSON, with CRLF": json.dumps(DIARY.replace("\n", "\r\n")),
    "by cat -n": "".join(f"{number:6}\t{line}" for number, line in enumerate(LINES)),
    "as a numbered list": "".join(f"{number}.{line[1:]}" for number, line in enumerate(LINES)),
    "by grep": textwrap.indent(DIARY, "workspace/MEMORY.md:"),
    "half of it": "".join(LINES[:6]),
    "in an archive": f"MEMORY.md\0\0\1{DIARY}\0\0",
    "as JSON in a database": "\0\2" + json.dumps(DIARY) + "\3\0" * 100_000,
    "in a large log": "a line of the log\n" * 150_000 + DIARY,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_near_copy_is_held_though_no_exact_copy_was_seen(a, shape):
    a.keep_private(DIARY)
    assert a.save("n.md", "start\n").save("n.md", SHAPES[shape]).held == {"n.md": "private"}
    assert b"rivate thought" not in a.stored_bytes()
    assert a.save("n.md", "start\nmy own words\n").held == {}


@pytest.mark.parametrize(("private", "repeated"), [(3, 3), (6, 3), (8, 4), (12, 5)])
def test_a_few_lines_of_a_private_file_may_be_repeated(a, private, repeated):
    a.keep_private("# 2026-03-01\n" + "".join(LINES[:private]))
    assert a.save("n.md", "# Plan\n" + "".join(LINES[:repeated])).held == {}


FACTS = [
    "- **Rent** is 900 a month & Ann's landlord wants it by the third, in cash",
    "- The biopsy came back clear; tell nobody until the second opinion is in",
    "- Bo is thinking of leaving the firm after the summer (says it's the commute)",
    "- Never book the early flight to Zürich again",
    "- 2026-03-01: agreed to lend Cy the deposit, with no interest for a year",
    "- 母の誕生日は三月で、プレゼントはまだ秘密にしておくこと。",
    "- The spare key is under the blue pot by the back door",
    "- Asked for a raise and was told to wait for the autumn review",
]
MEMORY = "# Memory\n\n" + "\n".join(FACTS) + "\n"
ITEMS = [html.escape(fact[2:]).replace("**Rent**", "<b>Rent</b>") for fact in FACTS]
WRAPPED = "".join(f"{textwrap.fill(fact, 20, subsequent_indent='  ')}\n" for fact in FACTS)
RESHAPED = {
    "wrapped": WRAPPED,
    "wrapped and quoted": textwrap.indent(WRAPPED, "> "),
    "as one paragraph": textwrap.fill(MEMORY, 60),
    "as one line": MEMORY.replace("\n", " "),
    "with dates and times": MEMORY.replace("\n- ", "\n- 2026-03-04 10:00 "),
    "as HTML": '<ul><li class="a">' + "</li><li>".join(ITEMS) + "</li></ul>",
    "as wrapped HTML": textwrap.fill("<p>" + "</p> <p>".join(ITEMS) + "</p>", 30),
}
LONG_NOTE = "".join(f"An ordinary line, number {number}\n" for number in range(100))


@pytest.mark.parametrize("shape", RESHAPED)
def test_text_with_other_line_breaks_is_held(a, shape):
    a.keep_private(MEMORY)
    a.save("n.md", LONG_NOTE * 2).save("n.md", f"{LONG_NOTE}\n{RESHAPED[shape]}\n\n{LONG_NOTE}")
    assert a.held == {"n.md": "private"}


@pytest.mark.parametrize("start", ["\n- 10:45 ", "\r- ", "\r\n- "])
def test_a_private_files_own_times_and_line_ends_make_no_difference(a, start):
    a.keep_private(MEMORY.replace("\n- ", start).replace("Memory\n", "Memory"))
    assert a.save("n.md", MEMORY).held == {"n.md": "private"}


@pytest.mark.parametrize("photo", [0, 3_000_000])
@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_a_backup_of_the_workspace_is_held(a, tmp_path, kind, photo):
    a.keep_private(MEMORY)
    (folder := tmp_path / "packed").mkdir()
    (folder / "A.jpg").write_bytes(random.Random(1).randbytes(photo))
    (folder / "MEMORY.md").write_text(LONG_NOTE)
    shutil.make_archive(a.folder / "notes", kind, folder)
    (folder / "MEMORY.md").write_text(MEMORY)
    backup = Path(shutil.make_archive(a.folder / "backup", kind, folder))
    assert a.settle().held == {backup.name: "private"}


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_a_compressed_copy_is_held_and_a_damaged_file_is_not(a, packer):
    a.keep_private(MEMORY)
    packed = packer.compress(MEMORY.encode())
    a.save("copy", packed).save("cut", packed[:20]).save("garbled", packed[:9] + packed[::-1])
    assert a.held == {"copy": "private"}


def test_html_of_short_lines_is_held(a):
    a.keep_private("".join(f"- Child {number}: Zoë\n" for number in range(1000, 1006)))
    page = "<br>".join(f"<b>Child {number}:</b> Zo&euml;" for number in range(1000, 1006))
    assert a.save("n.html", page).held == {"n.html": "private"}


@pytest.mark.parametrize("text", [MEMORY, WRAPPED])
def test_text_that_comes_line_by_line_is_held_once(a, text):
    a.keep_private(MEMORY)
    a.save("n.md", LONG_NOTE)
    lines = iter(text.splitlines(keepends=True))
    while not a.held:
        a.append("n.md", next(lines))
    assert b"spare key" not in a.stored_bytes()
    a.vault.release("n.md")
    assert a.settle().append("n.md", "".join(lines)).held == {}


def test_notes_from_one_template_are_no_copies(a):
    form = "".join(f"- **How was the {part} today:** {{0}}\n" for part in "abcdef")
    a.keep_private(form.format("fine"))
    assert a.save("n.md", form.format("slow")).held == {}


def test_lines_that_the_mesh_has_already_hold_no_later_edit(a, b):
    meet(b.save("n.md", DIARY), a)
    a.keep_private(f"Read in the vault:\n{DIARY}")
    meet(a.append("n.md", "more\n").rename("n.md", "m.md"), b)
    assert (a.held, b.files) == ({}, {"m.md": f"{DIARY}more\n"})


def test_an_edited_copy_of_a_short_file_stays_held(a):
    a.keep_private(short := "".join(LINES[:2]))
    assert a.save("n.md", short).append("n.md", "more\n").held == {"n.md": "private"}


LOSSES = {
    "join": lambda a: start_over(a.places, "join"),
    "index": lambda a: remove_index(a.places.index),
    "store": lambda a: (shutil.rmtree(a.places.store), start_over(a.places, "heal")),
    "rebind": lambda a: bind(a.places, again=True),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_nothing_that_was_kept_back_is_freed_by(a, b, loss):
    a.keep_private(DIARY)
    meet(a.save("old.md", "one\ntwo\n").save("late.md", "start\n"), b)
    with open(a.folder / "late.md", "a") as late:
        a.pull(b.append("late.md", "from b\n"))
        late.write(DIARY)
    a.wait(5).save("copy.md", f"{DIARY}edited\n").put_back("old.md", "a secret draft\n")
    a.save(".loremeshignore", "mine/\n").save("mine/n.md", "secret\n").delete(".loremeshignore")
    a.private.versions.clear()  # the holds must stand by themselves
    meet(a.restart(lambda: LOSSES[loss](a)).wait(5), b)
    assert b.files == {"old.md": "one\ntwo\n", "late.md": "start\nfrom b\n"}
    held = sorted((a.folder / spelling).read_text() for spelling in a.held)
    assert held == sorted([f"{DIARY}edited\n", "a secret draft\n", f"start\n{DIARY}"])
