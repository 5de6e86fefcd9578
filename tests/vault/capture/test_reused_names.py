"""While a peer is apart and edits, names are swapped, chained and reused."""

import os
import shutil
import time

import pytest

from tests.support.vaults import meet
from vault.capture import reader

APPLE, OAK = "# Apple\nA fruit\nOften red\n", "# Oak\nA tree\nLives long\n"
CARD = "---\ntype: card\n---\n## Front\n## Back\nShared by every card\nAnd so is this\n"
TEMPLATE = "# Today\n## Tasks\n- [ ] \n## Notes\n"
MOVES = {
    "swap": ([("1.md", "x.md"), ("2.md", "1.md"), ("x.md", "2.md")], ["2.md", "1.md"]),
    "swap unseen": ([("1.md", ".x"), ("2.md", "1.md"), (".x", "2.md")], ["2.md", "1.md"]),
    "renumber": ([("2.md", "3.md"), ("1.md", "2.md")], ["2.md", "3.md"]),
}


@pytest.mark.parametrize("pace", ["at once", "seen halfway", "slowly", "by copying"])
@pytest.mark.parametrize("how", MOVES)
@pytest.mark.parametrize("common", ["", CARD], ids=["unlike", "alike"])
def test_an_edit_follows_its_note(a, b, how, pace, common):
    moves, names = MOVES[how]
    texts = [common + APPLE, common + OAK]
    meet(a.save("1.md", texts[0]).save("2.md", texts[1]), b)
    b.append("1.md", "Keeps well\n").append("2.md", "Has acorns\n")
    for number, (old, new) in enumerate(moves):
        if pace == "by copying":
            shutil.copyfile(a.folder / old, a.folder / new)
            (a.folder / old).unlink()
        else:
            (a.folder / old).rename(a.folder / new)
        if number == len(moves) - 2 and pace in ("seen halfway", "slowly"):
            a.vault.hint([""])
            a.step() if pace == "seen halfway" else a.settle()
    meet(a.settle(), b)
    expected = dict(zip(names, [texts[0] + "Keeps well\n", texts[1] + "Has acorns\n"], strict=True))
    assert (a.files, b.files, a.conflicts, a.held) == (expected, expected, [], {})


@pytest.mark.parametrize("first", ["1.md", "2.md"])
@pytest.mark.parametrize("is_apple_newer", [False, True])
def test_a_swap_whose_other_half_is_heard_of_late(a, b, first, is_apple_newer):
    meet(a.save("1.md", APPLE).save("2.md", OAK), b)
    if is_apple_newer:
        os.utime(a.folder / "2.md", (1, 1))
    a.wait(5)
    b.append("1.md", "Keeps well\n").append("2.md", "Has acorns\n")
    for old, new in MOVES["swap unseen"][0]:
        (a.folder / old).rename(a.folder / new)
    a.vault.hint([first])
    for _ in range(30):
        a.step()
        a.now += 0.1
    meet(a.settle(), b)
    expected = {"2.md": f"{APPLE}Keeps well\n", "1.md": f"{OAK}Has acorns\n"}
    assert (a.files, a.conflicts, a.held) == (expected, [], {})


@pytest.mark.parametrize("pause", [0.08, 0.3])
@pytest.mark.parametrize("is_moved", [False, True], ids=["overwritten", "moved"])
@pytest.mark.parametrize("how", ["swap", "swap unseen"])
@pytest.mark.parametrize("quiet", [0, 0.1], ids=["read at once", "read when quiet, as on macOS"])
def test_a_swap_by_copies_that_are_seen_one_by_one(a, b, monkeypatch, how, is_moved, pause, quiet):
    meet(a.save("1.md", CARD + APPLE).save("2.md", CARD + OAK).wait(5), b)
    b.append("1.md", "Keeps well\n").append("2.md", "Has acorns\n")
    monkeypatch.setattr(reader, "_must_wait", lambda descriptor, stamp, waited: waited < quiet)
    for old, new in MOVES[how][0]:
        shutil.copyfile(a.folder / old, a.folder / new)
        if is_moved or "x" in old:
            (a.folder / old).unlink()
        a.vault.hint([""])
        for _ in range(round(pause / 0.02)):
            a.step()
            a.now += 0.02
    meet(a.settle(), b)
    expected = {"2.md": f"{CARD}{APPLE}Keeps well\n", "1.md": f"{CARD}{OAK}Has acorns\n"}
    assert (a.files, a.conflicts, a.held) == (expected, [], {})


@pytest.mark.parametrize("how", ["swap", "renumber"])
def test_notes_that_were_also_saved_anew_while_the_node_was_off(a, b, how):
    moves, names = MOVES[how]
    meet(a.save("1.md", APPLE).save("2.md", OAK), b)
    b.append("1.md", "Keeps well\n").append("2.md", "Has acorns\n")
    for name, text in (("1.md", APPLE), ("2.md", OAK)):
        a.write(".editor", f"top\n{text}")
        (a.folder / ".editor").replace(a.folder / name)
    for old, new in moves:
        (a.folder / old).rename(a.folder / new)
    meet(a.restart(), b)
    expected = [f"top\n{APPLE}Keeps well\n", f"top\n{OAK}Has acorns\n"]
    assert ([a.files[name] for name in names], a.conflicts) == (expected, [])


@pytest.mark.parametrize("is_seen_between", [False, True])
@pytest.mark.parametrize("archive", [shutil.move, shutil.copyfile])
def test_an_edit_follows_an_archived_note(a, b, archive, is_seen_between):
    today = f"{TEMPLATE}Met the team\n"
    meet(a.save("Today.md", TEMPLATE).save("Today.md", today).wait(1), b)
    b.append("Today.md", "Shipped it\n")
    archive(a.folder / "Today.md", a.folder / "Monday.md")
    if is_seen_between:
        a.settle()
    meet(a.save("Today.md", TEMPLATE), b)
    expected = {"Monday.md": f"{today}Shipped it\n", "Today.md": TEMPLATE}
    assert (a.files, b.files, a.conflicts) == (expected, expected, [])


def test_an_edit_follows_a_note_that_is_copied_over_the_last_archive(a, b):
    meet(a.save("Yesterday.md", APPLE).save("Today.md", OAK), b)
    b.append("Today.md", "Has acorns\n")
    time.sleep(0.5)  # a copy that is made along with the note would be its twin
    shutil.copyfile(a.folder / "Today.md", a.folder / "Yesterday.md")
    a.vault.hint([""])
    a.step()
    meet(a.save("Today.md", TEMPLATE), b)
    assert a.files == {"Yesterday.md": f"{OAK}Has acorns\n", "Today.md": TEMPLATE}


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("2026-03-01.md", "2026-03-02.md", f"{TEMPLATE}- [ ] Stretch\n"),
        ("Mar 1st, 2026.md", "Mar 2nd, 2026.md", f"{TEMPLATE}- [ ] Stretch\n"),
        ("2026/03/01.md", "2026/03/02.md", f"{TEMPLATE}- [ ] Stretch\n"),
        ("Monday.md", "Tuesday.md", f"{TEMPLATE}- [ ] Stretch\n"),
        ("Mon.md", "Tue.md", TEMPLATE),
    ],
)
def test_the_next_note_from_one_template_is_no_rename(a, b, old, new, text):
    meet(a.save(old, text), b)
    b.append(old, "Written that day\n")
    (a.folder / old).unlink()
    meet(a.save(new, text), b)
    assert a.files == {old: f"{text}Written that day\n", new: text}
    assert a.conflicts == [(old, "edit-delete")]


@pytest.mark.parametrize("count", [2, 5])
def test_twins_that_are_rewritten_stay_where_they_are(a, count):
    names = [f"plan {number}.md" for number in range(count)]
    for name in names:
        a.write(name, "Ship soon\n")
    a.settle()
    for name in names:
        a.save(name, "Deliver on Friday\n")
    actions = {change.action for commit in a.vault.log("", 50) for change in commit.changes}
    assert actions == {"created", "edited"}


def test_names_that_are_swapped_while_a_peers_edit_is_flushed(a, b, monkeypatch):
    meet(a.save("1.md", APPLE).save("2.md", OAK), b)
    record = a.parts.journal.record

    def swap_first(swaps):
        monkeypatch.undo()
        for old, new in MOVES["swap"][0]:
            (a.folder / old).rename(a.folder / new)
        record(swaps)

    monkeypatch.setattr(a.parts.journal, "record", swap_first)
    a.receive(b.append("1.md", "Keeps well\n"))
    a.step()
    meet(a.settle().wait(2), b)
    assert (b.files, a.held) == ({"1.md": OAK, "2.md": f"{APPLE}Keeps well\n"}, {})


def test_a_swap_whose_second_event_comes_late(a, b):
    meet(a.put_back("1.md", APPLE).put_back("2.md", OAK).wait(5), b)
    for old, new in MOVES["swap"][0]:
        (a.folder / old).rename(a.folder / new)
    a.vault.hint(["1.md"])
    a.step()
    meet(a.settle(), b.append("1.md", "Keeps well\n"))
    assert (b.files, a.held) == ({"1.md": OAK, "2.md": f"{APPLE}Keeps well\n"}, {})


def test_a_blank_daily_note_can_still_be_renamed(a, b):
    meet(a.save("2026-03-01.md", TEMPLATE), b)
    meet(a.rename("2026-03-01.md", "2026-03-02.md"), b.append("2026-03-01.md", "Written\n"))
    assert (a.files, a.conflicts) == ({"2026-03-02.md": f"{TEMPLATE}Written\n"}, [])


@pytest.mark.parametrize("way", ["through a temporary file", "with a backup"])
def test_a_way_of_saving_is_no_rename(a, b, way):
    meet(a.save("n.md", OAK), b)
    if way == "with a backup":
        (a.folder / "n.md").rename(a.folder / "n.md.bak")
        a.save("n.md", f"top\n{OAK}")
    else:
        a.save("n.md.new", f"top\n{OAK}").rename("n.md.new", "n.md")
    meet(a, b.append("n.md", "end\n"))
    assert (a.files["n.md"], a.conflicts) == (f"top\n{OAK}end\n", [])


def test_an_edit_to_a_note_that_a_rename_replaced_is_listed(a, b):
    meet(a.save("1.md", APPLE).save("2.md", OAK), b)
    meet(a.rename("1.md", "2.md"), b.append("2.md", "Has acorns\n"))
    [kept] = [path for path, text in a.files.items() if text == f"{OAK}Has acorns\n"]
    assert (a.files["2.md"], kept in dict(a.conflicts)) == (APPLE, True)


def test_a_chain_longer_than_one_batch(a, b, monkeypatch):
    for number in range(12):
        a.write(f"{number}.md", f"card {number}\n")
    meet(a.settle(), b)
    for number in reversed(range(12)):
        b.append(f"{number}.md", f"about {number}\n")
        (a.folder / f"{number}.md").rename(a.folder / f"{number + 1}.md")
    monkeypatch.setattr("vault.capture.reader._BURST_BYTES", 20)
    meet(a.settle(), b)
    assert a.files == {f"{n + 1}.md": f"card {n}\nabout {n}\n" for n in range(12)}
