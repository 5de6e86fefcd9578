"""Writers that read a note, think while peers' edits arrive, and save it whole."""

import random
from collections import Counter

import pytest

from tests.support.vaults import meet
from vault.folder.stated import state_base
from vault.guards.stale_saves import Replaced, staleness

LIST = "# Shopping\n- apples\n- bread\n- coffee\n"
PEER, MINE = "- [ ] call the plumber about the sink\n", "- water the plants\n"
PROSE = "# Plan\nWe ship on Friday. The price is ten euros. Ann writes the notes.\n"
STAMPED = "---\nmodified: 2026-03-01 10:0{}\n---\n" + LIST
MEETING = "---\nstart: 2026-03-01 {}:00\n---\n" + LIST
BOARD = "## Doing\n- paint\n- sand\n## Done\n- buy wood\n"
NESTED = LIST.replace("- bread", "  - bread")
LOG = "# Log\n- step 11 was finished on the node desk\n"
UPDATED = "*Last updated: {}*\n" + LIST
OLD, NEW = UPDATED.format("2026-03-01 09:00"), UPDATED.format("2026-03-02 10:02")
KEYS = '{{\n  "port": 80{}\n}}\n'

# What the writer read, what a peer made of it, what the writer saves, and the verdict.
TABLE = {
    "adds a line": (LIST, LIST + PEER, LIST + MINE, "stale"),
    "with CRLF": (LIST, LIST + PEER, (LIST + MINE).replace("\n", "\r\n"), "stale"),
    "to an empty note": ("", PEER, MINE, "stale"),
    "keeps a deleted line": (LIST, LIST.replace("- bread\n", ""), LIST + MINE, "stale"),
    "lacks a repeat": (LIST, LIST + "- bread\n", LIST + MINE, "stale"),
    "lacks a tick": (LIST + PEER, LIST + PEER.replace("[ ]", "[x]"), LIST + PEER + MINE, "stale"),
    "another sentence": (
        PROSE,
        PROSE.replace("Friday", "Monday"),
        PROSE.replace("Ann", "Bo"),
        "stale",
    ),
    "a plugin's time": (
        STAMPED.format(0),
        STAMPED.format(1) + PEER,
        STAMPED.format(2) + MINE,
        "stale",
    ),
    "a new hour": (MEETING.format(10), MEETING.format(15), MEETING.format(10) + MINE, "stale"),
    "the same heading": (LIST, f"{LIST}## Today\n{PEER}", f"{LIST}## Today\n{MINE}", "stale"),
    "the same new date": (OLD, NEW + PEER, NEW + MINE, "stale"),
    "a minute later": (OLD, NEW + PEER, NEW.replace(":02", ":03") + MINE, "stale"),
    "a date in words": (
        UPDATED.format("Feb 28, 2026"),
        UPDATED.format("March 1, 2026") + PEER,
        UPDATED.format("March 1, 2026") + MINE,
        "stale",
    ),
    "lacks a new date": (OLD, NEW, OLD + MINE, "stale"),
    "the same day": (
        LIST,
        f"{LIST}**2026-03-01**\n{PEER}",
        f"{LIST}**2026-03-01**\n{MINE}",
        "stale",
    ),
    "the same fence": (LIST, f"{LIST}```sh\nls\n```\n", f"{LIST}```sh\npwd\n```\n", "stale"),
    "the same comma": (
        KEYS.format(""),
        KEYS.format(',\n  "host": "pi"'),
        KEYS.format(',\n  "debug": true'),
        "stale",
    ),
    "has the new date": (OLD, NEW, NEW + MINE, "stands"),
    "has the line, and sets the date": (
        OLD,
        NEW + PEER,
        OLD.replace(":00", ":30") + PEER,
        "stands",
    ),
    "a moved card": (BOARD, BOARD.replace("- paint\n", "") + "- paint\n", BOARD + MINE, "stale"),
    "a log's next line": (
        LOG,
        LOG + "- step 12 was finished on the node pi\n",
        LOG + "- step 12 was finished on the node desk\n",
        "stale",
    ),
    "a log's first line": (
        LIST,
        LIST + "- step 0 ran on pi\n",
        LIST + "- step 0 ran on desk\n",
        "stale",
    ),
    "one likeness": (
        LIST,
        f"{LIST}- tea\n- jam\n{PEER}",
        LIST + PEER.replace("sink", "bath"),
        "stale",
    ),
    "lacks an indentation": (LIST, NESTED, LIST + MINE, "stale"),
    "indents another line": (LIST, NESTED, LIST.replace("- coffee", "\t- coffee"), "stale"),
    "has the line": (LIST, LIST + PEER, LIST + PEER + MINE, "stands"),
    "has it, higher up": (LIST, LIST + PEER, PEER + LIST + MINE, "stands"),
    "removes it": (LIST, LIST + PEER, LIST, "stands"),
    "leaves its heading": (LIST, f"{LIST}## Today\n{PEER}", f"{LIST}## Today\n", "stands"),
    "removes one of two": (LIST, LIST + PEER + "- tea\n", LIST + PEER + MINE, "stands"),
    "ticks it": (LIST, LIST + PEER, LIST + PEER.replace("[ ]", "[x]"), "stands"),
    "adds to it": (LIST, LIST + PEER, LIST + PEER.replace("sink", "sink on Monday"), "stands"),
    "fills in a blank": (LIST, LIST + "- [ ] \n", LIST + PEER, "stands"),
    "uses a template": ("", "# Day\n## Mood\n## Tasks\n", f"# Day\n## Tasks\n{MINE}", "stands"),
    "wraps it": (LIST, LIST + PEER, LIST + PEER.replace(" about", "\n  about"), "stands"),
    "restyles it": (LIST, LIST + PEER, (LIST + PEER).replace("- ", "* "), "stands"),
    "rewrites the note": (LIST, LIST + PEER, "A wholly new text\n", "stands"),
    "has the deletion": (LIST, LIST[:-9], LIST[:-9] + MINE, "stands"),
    "edits on": (PROSE, PROSE.replace("ten", "six"), PROSE.replace("ten e", "six E"), "stands"),
    "has the indentation": (LIST, NESTED, NESTED + MINE, "stands"),
    "indents by tabs": (LIST, NESTED, NESTED.replace("  ", "\t") + MINE, "stands"),
    "takes the indentation back": (LIST, NESTED, LIST, "stands"),
    "edits the indented line": (LIST, NESTED, NESTED.replace("bread", "rye bread"), "stands"),
    "outdents it": (LIST, LIST + "  - tea\n", LIST + "- tea\n", "stands"),
    "only its width differs": (NESTED, NESTED.replace("  ", "\t"), NESTED + MINE, "stands"),
    "drops a rewritten line": (LIST + "open\n", LIST + "blocked\n", LIST, "stands"),
    "sets a value again": (LIST + "open\n", LIST + "blocked\n", LIST + "done\n", "listed"),
    "sets a key again": (LIST + "due: May\n", LIST + "due: June\n", LIST + "due: 9\n", "listed"),
    "rewords it": (LIST, LIST + PEER, LIST + PEER.replace("sink", "bath"), "listed"),
    "empties an inbox": (LIST, LIST + PEER, "# Shopping\n", "listed"),
}


@pytest.mark.parametrize("case", TABLE)
def test_what_a_save_was_made_from(case):
    read, arrived, saved, expected = (text.encode() for text in TABLE[case])
    found = staleness(saved, arrived, [Replaced(read, arrived)], "desk")
    verdict = "stands" if not found else "listed" if found.base is None else "stale"
    assert verdict == expected.decode()


@pytest.fixture
def arrived(a, b):
    """b has read LIST, and a's line has come since."""
    meet(a.save("n.md", LIST), b)
    meet(a.append("n.md", PEER), b)


@pytest.mark.usefixtures("arrived")
def test_both_stay_and_one_step_removes_the_lines_after_all(a, b):
    meet(a.append("n.md", "- tea\n"), b.restart(clean=False))
    meet(b.save("n.md", LIST + MINE), a)
    assert Counter(a.files["n.md"].splitlines(True)) == Counter(
        f"{LIST}{PEER}- tea\n{MINE}".splitlines(True)
    )
    assert a.conflicts == [("n.md", "stale-save")]
    a.vault.resolve("n.md", lambda versions: [v for v in versions if v.node == b.identity.id][-1])
    meet(a.settle(), b)
    assert (b.files, b.conflicts) == ({"n.md": LIST + MINE}, [])


@pytest.mark.usefixtures("arrived")
@pytest.mark.parametrize("second", [MINE + "- tea\n", "- tea\n"])
def test_a_second_save_from_one_buffer_builds_on_the_first(a, b, second):
    meet(b.save("n.md", LIST + MINE), a)
    meet(b.save("n.md", LIST + second), a)
    assert sorted(a.files["n.md"].splitlines()) == sorted((LIST + PEER + second).splitlines())
    assert a.conflicts == [("n.md", "stale-save")]


@pytest.mark.usefixtures("arrived")
def test_a_line_that_was_removed_on_purpose_stays_removed(a, b):
    meet(b.save("n.md", LIST).append("n.md", MINE), a)
    assert (a.files, a.conflicts) == ({"n.md": LIST + MINE}, [])


@pytest.mark.usefixtures("arrived")
@pytest.mark.parametrize("why", ["it is much later", "a tool states its base"])
def test_nothing_is_guessed(a, b, why):
    if why == "it is much later":
        b.skew = 700
    else:
        state_base(b.folder, "n.md", (LIST + MINE).encode())
    meet(b.save("n.md", LIST + MINE), a)
    assert (a.files, a.conflicts) == ({"n.md": LIST + MINE}, [])


@pytest.mark.usefixtures("arrived")
def test_a_stale_save_into_a_displaced_file(a, b):
    with open(b.folder / "n.md", "w") as late:
        late.write(LIST + PEER)
    b.settle()
    with open(b.folder / "n.md", "r+") as late:
        b.pull(a.append("n.md", "- tea\n"))
        late.write(LIST + MINE)
        late.truncate()
    meet(b.wait(5), a)
    assert sorted(a.files["n.md"].splitlines()) == sorted(f"{LIST}{PEER}- tea\n{MINE}".splitlines())


@pytest.mark.parametrize("buffer", [LIST + MINE, LIST + PEER])
def test_the_save_after_a_late_write_builds_on_what_its_writer_read(a, b, buffer):
    meet(a.save("n.md", LIST), b)
    with open(b.folder / "n.md", "a") as late:
        b.pull(a.append("n.md", PEER))
        late.write(MINE)
    meet(b.wait(1).save("n.md", f"{buffer}- tea\n"), a)
    assert sorted(a.files["n.md"].splitlines()) == sorted(f"{LIST}{PEER}- tea\n{MINE}".splitlines())


@pytest.mark.parametrize("later", ["", "- tea\n"])
def test_a_writer_that_found_no_daily_note_keeps_the_one_that_came(a, b, later):
    name, title = "2026-03-01.md", "# Sunday\n"
    meet(a.save(name, title + PEER), b)
    meet(a.append(name, later), b)
    meet(b.save(name, title + MINE), a)
    meet(b.save(name, f"{title}{MINE}- jam\n"), a)
    assert list(a.files) == [name] and (name, "stale-save") in a.conflicts
    expected = f"{title}{PEER}{later}{MINE}- jam\n"
    assert sorted(a.files[name].splitlines()) == sorted(expected.splitlines())


OTHER_PLAN = "# Plan\n- Hire a designer first\n- Then ask five customers\n"


@pytest.mark.parametrize("top", ["", "---\ntags: plan\n---\n"])
@pytest.mark.parametrize("earlier", [[], [PROSE[:26]], [LIST]])
def test_a_save_over_a_peers_new_text_stands_and_is_listed(a, b, top, earlier):
    for text in [*earlier, PROSE]:
        meet(a.save("Plan.md", top + text), b)
    meet(b.save("Plan.md", top + OTHER_PLAN), a)
    assert (a.files, a.conflicts) == ({"Plan.md": top + OTHER_PLAN}, [("Plan.md", "stale-save")])
    a.vault.resolve("Plan.md", lambda versions: None)
    assert set((PROSE + OTHER_PLAN).splitlines()) <= set(a.settle().files["Plan.md"].splitlines())


@pytest.mark.parametrize(
    "texts",
    [
        [PROSE, PROSE.replace("Friday", "Monday").replace("Ann", "Bo")],
        [PROSE, PROSE.replace(". ", ".\n- ")],
        [PROSE, "# Plan\n"],
        [PROSE, PROSE + MINE, OTHER_PLAN],
        ["# Plan for the spring\n## Steps\n- [ ] \n", OTHER_PLAN],
        ['{"draft": 1}\n', '{"total": 25}\n'],
    ],
)
def test_work_on_a_peers_new_note_is_not_listed(a, b, texts):
    meet(a.save("Plan.md", texts[0]), b)
    for text in texts[1:]:
        meet(b.save("Plan.md", text), a)
    assert (a.files, a.conflicts) == ({"Plan.md": texts[-1]}, [])


def test_only_the_first_save_over_a_rewritten_line_is_listed(a, b):
    meet(a.save("n.md", f"{LIST}open\n"), b)
    meet(a.save("n.md", f"{LIST}blocked\n"), b)
    assert b.save("n.md", f"{LIST}done\n").conflicts == [("n.md", "stale-save")]
    b.vault.resolve("n.md", None)
    assert b.settle().save("n.md", f"{LIST}shipped\n").conflicts == []


def test_a_peers_indentation_outlasts_a_stale_save(a, b):
    meet(a.save("n.md", LIST), b)
    meet(a.save("n.md", NESTED), b)
    meet(b.save("n.md", LIST + MINE), a)
    assert a.files == {"n.md": NESTED + MINE}


def test_a_return_to_the_last_version_is_no_stale_save_of_the_one_before():
    first, second, third = (text.encode() for text in (LIST, LIST + PEER, "All done\n"))
    trail = [Replaced(second, third), Replaced(first, second)]
    assert staleness(second, third, trail, "desk") is None


def test_a_stale_save_follows_a_peers_rename(a, b):
    meet(a.save("n.md", LIST), b)
    meet(a.rename("n.md", "m.md"), b)
    meet(b.save("n.md", LIST + MINE), a)
    assert a.files == b.files == {"m.md": LIST + MINE}


@pytest.mark.parametrize(
    ("day", "written", "own"), [(2, "Met the team\n", ""), (2, "", ""), (1, "Met the team\n", MINE)]
)
def test_the_next_note_at_a_name_that_a_peer_vacated_is_no_stale_save(a, b, day, written, own):
    template = "# 2026-03-0{}\n## Tasks\n- [ ] Stretch\n## Notes\n## Mood\n"
    old, new = template.format(1) + written, template.format(day) + own
    meet(a.save("Today.md", old), b)
    meet(a.rename("Today.md", "Sunday.md"), b)
    meet(b.save("Today.md", new), a)
    assert (a.files, a.conflicts) == ({"Sunday.md": old, "Today.md": new}, [])


@pytest.mark.parametrize(
    ("seed", "form"), [(1, "- {name} {number}\n"), (2, "- line {number} from {name}, at work\n")]
)
def test_three_thinking_writers_lose_and_double_nothing(replica, seed, form):
    chance, nodes = random.Random(seed), [replica(name) for name in ("desk", "laptop", "pi")]
    written = ["# Log\n"]
    meet(nodes[0].save("n.md", "".join(written)), *nodes[1:])
    buffers, left = {}, {node: list(range(30, 0, -1)) for node in nodes}
    while busy := [node for node in nodes if left[node]]:
        node = chance.choice(busy)
        if node not in buffers:
            buffers[node] = node.files["n.md"]
            continue
        written.append(form.format(name=node.name, number=left[node].pop()))
        node.save("n.md", saved := buffers.pop(node) + written[-1])
        if chance.random() < 0.7:  # it reads again before the merge is written
            buffers[node] = saved
        for other in chance.sample(nodes, 2):
            other.pull(node)
    meet(*nodes)
    assert Counter(nodes[0].files["n.md"].splitlines(True)) == Counter(written)
    assert nodes[0].conflicts == [("n.md", "stale-save")]
