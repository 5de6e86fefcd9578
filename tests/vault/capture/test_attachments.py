"""Large files are read and stored ahead of their commits, out of a save's way."""

import os
import threading

import pytest
from msgspec.structs import replace

from protocol.commits import object_id
from protocol.limits import MIB
from vault.capture import reader
from vault.capture.content import ChangingError, read_content, store_large
from vault.folder.tree import Stamp

TOKEN = "ghp_" + "Ab3dEf6hIj9l" * 3


def noise(size):
    return b"\0" + os.urandom(size - 1)


@pytest.mark.parametrize("slow", ["read_content", "store_large"])
def test_a_save_does_not_wait_for_images(a, b, slow, monkeypatch):
    work, go_on, vault_thread = getattr(reader, slow), threading.Event(), threading.current_thread()

    def held_up(*arguments):
        if threading.current_thread() is not vault_thread:
            go_on.wait(30)
        return work(*arguments)

    monkeypatch.setattr(reader, slow, held_up)
    for number in range(30):
        a.write(f"{number}.jpg", noise(200_000))
    try:
        a.vault.hint([""])
        a.step()
        a.write("n.md", "words\n")
        a.vault.hint(["n.md"])
        a.step()
        assert b.pull(a).files == {"n.md": "words\n"}
    finally:
        go_on.set()
    assert b.pull(a.settle()).files == a.files


@pytest.mark.parametrize("start", [b"\0" * 200_000, b"a line\n" * 30_000], ids=["binary", "text"])
def test_a_credential_added_to_a_file_of_middling_size_is_held(a, start):
    a.save("file", start).append("file", f" {TOKEN}\n")
    assert a.held == {"file": "private"}
    assert TOKEN.encode() not in a.stored_bytes()


def test_only_the_bytes_that_were_screened_are_stored(a, tmp_path):
    (path := tmp_path / "v.bin").write_bytes(data := noise(3 * MIB))
    with path.open("r+b", buffering=0) as file:
        stamp = Stamp.of(os.fstat(file.fileno()))
        content = read_content(file.fileno(), stamp, frozenset())
        assert content.blob == object_id("blob", data)
        file.write(b"!")
        # Within one tick of the clock, a write leaves the stamp as it was.
        content = replace(content, stamp=Stamp.of(os.fstat(file.fileno())))
        with pytest.raises(ChangingError):
            store_large(a.parts.store, file.fileno(), content, None)
    assert os.listdir(a.parts.store.large.folder) == ["tmp"]
