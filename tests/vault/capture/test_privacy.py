import pytest

from tests.support.vaults import meet
from vault.guards.secrets import credentials

# Built here, so that no scanner takes this file for a leak.
RANDOM = "q7Lm2Zp9Rt4Vb8Nc3Kd6Wf1Hs5Jg0Ye7Ua2Xi9Oo4Pl"
TOKEN = "ghp_" + RANDOM[:36]
KEY = f"-----BEGIN OPENSSH PRIVATE {'KEY'}-----\n{RANDOM}\n"


@pytest.mark.parametrize(
    "path",
    [
        *("SOUL.md", "backup/MEMORY.md", "memory/2026-03-01.md", "a/memory/2026-03-01-notes.md"),
        *("memory/active-tasks.md", "agent/memory/predictions.md"),
        *("SOUL.MD", "Memory/2026-03-01.md", "MEMORY/Active-Tasks.md"),
    ],
)
def test_a_private_name_is_held(a, b, path):
    meet(a.save(path, "private words\n"), b)
    assert (a.held, b.files) == ({path: "private"}, {})
    assert b"private words" not in a.stored_bytes()


@pytest.mark.parametrize(
    "path",
    ["psychology/Memory.md", "memory/forgetting curve.md", "daily/2026-03-01.md", "MY-SOUL.md"],
)
def test_an_ordinary_name_syncs(a, b, path):
    meet(a.save(path, "words\n"), b)
    assert (a.held, list(b.files)) == ({}, [path])


@pytest.mark.parametrize(
    "text",
    [
        *(KEY, KEY.replace("\n", "\r\n"), KEY.replace("\n", "\\n"), KEY.replace("\n", "\n> ")),
        f"-----BEGIN PGP PRIVATE {'KEY'} BLOCK-----\nVersion: 2\n\n{RANDOM}",
        *(f"token: {TOKEN}", f"sk-ant-api03-{RANDOM}", f"`sk-proj-{RANDOM}`", f"sk-{RANDOM}"),
        *(f"id=AKIA{RANDOM[:16].upper()}", f"AIza{RANDOM[:35]}", f"xoxb-12345678-{RANDOM}"),
        *(f"sk_live_{RANDOM}", f"hf_{RANDOM[:34]}", f"123456789:AA{RANDOM[:33]}"),
    ],
)
def test_credentials_are_found(text):
    assert credentials(text.encode())


@pytest.mark.parametrize(
    "text",
    [
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----\nauthenticationProviders",
        *("ghp_" + "x" * 36, "sk-ant-...", "sk-ant-your-key-goes-here-0123456789012345678"),
        *(
            f"task-{RANDOM}",
            "AKIAIOSFODNN7EXAMPLE",
            f"commit {'0123abcd' * 5}",
            "password: hunter2",
        ),
        f"data:image/png;base64,{RANDOM}AIza{RANDOM}",
    ],
)
def test_lookalikes_are_not(text):
    assert not credentials(text.encode())


def test_a_copy_stays_held_until_it_changes_or_is_released(a, b):
    a.keep_private("my memories\n")
    a.save("copy.md", "my memories\n")
    a.private.versions.clear()
    a.restart().save("copy.md", "my memories\n")
    assert (a.held, a.commits) == ({"copy.md": "private"}, 0)
    meet(a.save("copy.md", "something else\n"), b)
    assert (a.held, b.files) == ({}, {"copy.md": "something else\n"})


def test_a_held_note_waits_and_merges_on_release(a, b):
    meet(a.save("n.md", "start\n"), b)
    a.save("n.md", f"{TOKEN}\nstart\n")
    meet(a, b.append("n.md", "from b\n"))
    assert (a.files["n.md"], TOKEN.encode() in a.stored_bytes()) == (f"{TOKEN}\nstart\n", False)
    a.vault.release("n.md")
    meet(a.settle(), b)
    assert a.files == b.files == {"n.md": f"{TOKEN}\nstart\nfrom b\n"}
    meet(b.append("n.md", "the token is shared already\n"), a)
    assert (b.held, a.files) == ({}, b.files)


def test_a_deletion_from_a_peer_does_not_take_held_bytes(a, b):
    meet(a.save("n.md", "start\n").save("other.md", "x\n"), b)
    meet(a.append("n.md", KEY), b.delete("n.md"))
    assert a.files["n.md"] == f"start\n{KEY}"


def test_a_rename_to_a_private_name_is_held(a, b):
    meet(a.save("n.md", "words\n").rename("n.md", "MEMORY.md"), b)
    assert (a.held, b.files) == ({"MEMORY.md": "private"}, {})


def test_a_credential_deep_in_a_large_file_is_held(a):
    a.save("export.txt", "x" * (3 * 2**20 - 10) + f" {TOKEN}\n")
    assert (a.held, TOKEN.encode() in a.stored_bytes()) == ({"export.txt": "private"}, False)


def test_a_late_write_is_screened_too_and_not_lost(a, b):
    meet(a.save("n.md", "start\n"), b)
    with open(b.folder / "n.md", "a") as late:
        b.pull(a.append("n.md", "from a\n"))
        late.write(f"{TOKEN}\n")
    [(kept, kind)] = b.wait(5).restart().wait(5).held.items()
    assert (kind, TOKEN in (b.folder / kept).read_text()) == ("late", True)
    assert TOKEN.encode() not in b.stored_bytes()
    b.vault.release(kept)
    meet(b.wait(5), a)
    assert (a.files, b.held) == ({"n.md": f"start\nfrom a\n{TOKEN}\n"}, {})
