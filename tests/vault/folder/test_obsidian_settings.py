"""Obsidian's settings sync between the members that ask for it, and only a fixed list of them."""

import json

import pytest

from protocol.commits import Change, Record, read_commit, write_commit
from protocol.errors import PeerError
from tests.support.nodes import read
from tests.support.vaults import meet

APP, MARKS, SNIPPET = ".obsidian/app.json", ".obsidian/bookmarks.json", ".obsidian/snippets/a.css"
NEVER = [
    ".obsidian/workspace.json",
    ".obsidian/workspace-mobile.json",
    ".obsidian/workspaces.json",
    ".obsidian/community-plugins.json",
    ".obsidian/sync.json",
    ".obsidian/plugins/x/main.js",
    ".obsidian/plugins/x/data.json",
    ".obsidian/snippets/x.js",
    ".obsidian/snippets/deep/x.css",
    ".obsidian/snippets/.x.css",
    "sub/.obsidian/app.json",
]


def turn(replica, on):
    replica.obsidian_settings = on
    return replica.restart()


def put(replica, path, value):
    return replica.save(path, json.dumps(value, indent=2))


def got(replica, path):
    return json.loads(read(replica.folder / path))


def test_only_the_list_syncs_and_it_passes_through_a_member_that_has_it_off(a, b, c):
    for path in NEVER:
        a.write(path, "a token")
    put(put(a, APP, {"vimMode": True}), MARKS, {"items": []}).save(SNIPPET, "p {}\n")
    assert a.commits == 0
    put(b, APP, {"own": 1}).pull(turn(a, True))
    turn(c, True).pull(b)
    written = {str(path.relative_to(c.folder)) for path in c.folder.glob(".obsidian/**/*.*")}
    assert (written, got(c, APP)) == ({APP, MARKS, SNIPPET}, {"vimMode": True})
    assert (got(b, APP), b.held, b.vault.unwritten()) == ({"own": 1}, {}, [])
    assert b"a token" not in a.stored_bytes() and b"own" not in b.stored_bytes()
    b.vault.export_now()
    assert b.parts.store.damage() is None


def test_settings_and_bookmarks_merge_by_key(a, b):
    first, mine, theirs = ({"type": "file", "ctime": n, "path": f"{n}.md"} for n in range(3))
    meet(put(put(turn(a, True), APP, {"a": 0, "b": 0}), MARKS, {"items": [first]}), turn(b, True))
    put(put(a, APP, {"a": 1, "b": 0}), MARKS, {"items": [first, mine]})
    put(put(b, APP, {"a": 0, "b": 2}), MARKS, {"items": [first, theirs]})
    meet(a, b)
    assert got(a, APP) == got(b, APP) == {"a": 1, "b": 2}
    assert (sorted(mark["ctime"] for mark in got(a, MARKS)["items"]), a.conflicts) == (
        [0, 1, 2],
        [],
    )


def test_turning_it_on_keeps_the_replaced_settings_in_history(a, b):
    meet(put(turn(a, True), APP, {"theme": "chosen"}), put(b, APP, {"theme": "default"}))
    meet(turn(b, True), a)
    assert got(a, APP) == got(b, APP) == {"theme": "chosen"}
    assert (a.conflicts, b'"default"' in a.stored_bytes()) == ([(APP, "join")], True)


def test_two_that_turn_it_on_apart_keep_each_others_keys(a, b):
    meet(turn(put(a, APP, {"a": 1}), True), turn(put(b, APP, {"b": 2}), True))
    assert got(a, APP) == got(b, APP) == {"a": 1, "b": 2}


def test_what_goes_while_it_is_off_is_no_deletion(a, b):
    meet(put(turn(a, True), APP, {"a": 1}), turn(b, True))
    turn(b, False).delete(APP)
    meet(turn(b, True), a)
    assert got(a, APP) == got(b, APP) == {"a": 1}


def test_a_move_into_or_out_of_the_settings_is_a_deletion_and_a_new_file(a, b):
    meet(turn(a, True).save("a.css", "p { color: red }\n"), turn(b, True))
    meet(a.rename("a.css", SNIPPET), b)
    assert (b.files, read(b.folder / SNIPPET)) == ({}, b"p { color: red }\n")
    (a.folder / ".obsidian/snippets").rename(a.folder / "css")
    b.pull(a.settle([".obsidian/snippets", "css"]))
    assert (set(b.files), read(b.folder / SNIPPET)) == ({"css/a.css"}, None)


def test_the_guards_and_the_ignore_file_still_apply(a):
    turn(a, True).save(".loremeshignore", "graph.json\n").save(".obsidian/graph.json", "{}")
    put(a, APP, {"key": "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0dF2hJ4"})
    assert (a.commits, a.held) == (0, {APP: "private"})


def test_a_pattern_that_cannot_bring_them_back_is_explained(a):
    assert (
        "--obsidian-settings"
        in a.save(".loremeshignore", "!.obsidian/\n").vault.summary().ignore_trouble
    )
    assert turn(a, True).vault.summary().ignore_trouble is None


@pytest.mark.parametrize(
    "change",
    [
        *(Change(path, "1" * 40) for path in [*NEVER, ".obsidian", ".obsidian/app.json/x"]),
        Change(".obsidian/snippets/a\\.git\\b.css", "1" * 40),
        Change(APP, "1" * 40, parents=(("2" * 40, "n.md"),)),
        Change("n.md", "1" * 40, parents=(("2" * 40, APP),)),
    ],
)
def test_receivers_refuse_the_rest(a, change):
    with pytest.raises(PeerError, match="a commit "):
        read_commit(write_commit("0" * 40, [], Record(2, 0, (change,)), "", a.identity).raw)
