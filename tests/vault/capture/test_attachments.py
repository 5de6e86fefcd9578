"""Large files are read and stored ahead of their commits, out of a save's way."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from protocol.commits import object_id
from protocol.limits import MIB
from vault.capture import reader, storing
from vault.capture.content import read_content
from vault.folder.tree import Stamp

TOKEN = "ghp_" + "Ab3dEf6hIj9l" * 3


def noise(size):
    return b"\0" + os.urandom(size - 1)


@pytest.mark.parametrize(("module", "slow"), [(reader, "read_content"), (storing, "store_large")])
def test_a_save_does_not_wait_for_images(a, b, module, slow, monkeypatch):
    work, go_on, vault_thread = getattr(module, slow), threading.Event(), threading.current_thread()

    def held_up(*arguments):
        if threading.current_thread() is not vault_thread:
            go_on.wait(30)
        return work(*arguments)

    monkeypatch.setattr(module, slow, held_up)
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
        storing.store_large(a.parts.store.large, [storing.Unstored(file.fileno(), content, None)])
    assert os.listdir(a.parts.store.large.folder) == ["tmp"]


def test_images_that_wait_together_share_their_flushes(a, tmp_path, monkeypatch):
    large, published, go_on = a.parts.store.large, [], threading.Event()
    publish = large.publish
    monkeypatch.setattr(large, "publish", lambda writers: publish(writers) or published.append(1))
    files, blobs = [], []
    with ThreadPoolExecutor(1) as thread, ExitStack() as stack:
        storer = storing.Storer(large, thread)
        thread.submit(go_on.wait, 30)
        for number in range(30):
            (path := tmp_path / f"{number}.jpg").write_bytes(noise(200_000))
            files.append(stack.enter_context(path.open("r+b", buffering=0)))
            descriptor = files[-1].fileno()
            content = read_content(descriptor, Stamp.of(os.fstat(descriptor)), frozenset())
            blobs.append(content.blob)
            last = storer.start(storing.Unstored(descriptor, content, None))
        files[3].write(b"changed since it was screened")
        go_on.set()
        last.result()
    assert len(published) == 2
    assert [blob for blob in blobs if not large.has(blob)] == [blobs[3]]
