"""Large files between running nodes."""

import asyncio
import os
import shutil
import threading
from argparse import Namespace
from base64 import b64encode

import pytest

from node.cli.commands import erase
from node.mesh.sync import losses
from protocol import limits
from protocol.commits import object_id
from protocol.errors import LoremeshError
from protocol.limits import MIB
from tests.support.inprocess import connected, until
from tests.support.nodes import read, traces_of
from vault.exchange.blobs import Incoming
from vault.store.git import Store
from vault.vault import Vault


def noise(size):
    return b"\0" + os.urandom(size - 1)


async def shown(node, path, at):
    note = await node.call("show", path=path, at=at)
    return b"".join(await node.parts.worker.call(lambda vault: vault.stream(note.blob)))


async def first_commit(node, path):
    return (await node.call("log", path=path)).commits[-1].commit


async def test_a_joiner_gets_an_old_version_when_asked_or_says_that_it_is_gone(cluster):
    desk, versions = await cluster.node("desk"), {"a.bin": noise(300_000), "b.bin": noise(300_000)}
    for path, data in [*versions.items(), *((path, noise(200_000)) for path in versions)]:
        await desk.write(path, data)
    pi = await cluster.node("pi")
    await pi.join(desk)
    await pi.call("sync")
    assert await shown(pi, "a.bin", await first_commit(pi, "a.bin")) == versions["a.bin"]

    await desk.stop()
    at = await first_commit(pi, "b.bin")
    for operation in ("show", "restore"):
        with pytest.raises(LoremeshError, match=r"That version of b\.bin is gone"):
            await pi.call(operation, path="b.bin", at=at)
    await connected(await desk.start(), pi)
    await pi.call("restore", path="b.bin", at=at)
    assert read(pi.vault / "b.bin") == versions["b.bin"]


async def test_erase_fetches_the_versions_that_it_has_to_search(cluster):
    desk, secret = await cluster.node("desk"), b"tulip-7-kettle"
    for data in (noise(300_000) + secret, other := noise(300_000), noise(200_000)):
        await desk.write("a.bin", data)
    pi = await cluster.node("pi")
    await pi.join(desk)
    await pi.call("sync")
    await desk.stop()
    alone = await pi.call("erase", text=b64encode(secret).decode())
    assert (alone["versions"], alone["unsearched"]) == (0, 2)
    assert erase._conclude(Namespace(json=True), alone) == 1

    await connected(await desk.start(), pi)
    done = await pi.call("erase", text=b64encode(secret).decode())
    assert (done["paths"], done["unsearched"], done["yet_to_erase"]) == ({"a.bin": 1}, 0, [])
    assert await pi.parts.worker.call(Vault.unfetched) == {object_id("blob", other): len(other)}
    assert traces_of(secret, desk.home.path) == traces_of(secret, pi.home.path) == []


async def test_a_stalled_transfer_holds_up_nothing_and_goes_on_over_a_new_link(
    cluster, monkeypatch
):
    desk, pi = await cluster.mesh("desk", "pi")
    film, take, taken, go_on = noise(limits.ROUND_BYTES * 2), Incoming.take, [], threading.Event()

    def slow_take(incoming, parts):
        if incoming.progress() >= limits.ROUND_BYTES:
            go_on.wait(30)
        take(incoming, parts)
        taken.extend(len(part.data) for part in parts)

    monkeypatch.setattr(Incoming, "take", slow_take)
    try:
        await desk.write("film.bin", film)
        await until(lambda: sum(taken) >= limits.ROUND_BYTES)
        await desk.write("n.md", "a note\n")
        await desk.write("photo.jpg", photo := noise(MIB))
        await until(lambda: read(pi.vault / "photo.jpg") == photo and read(pi.vault / "n.md"))
        assert (await pi.status()).peers[0].receiving[1] == len(film)
        pi.parts.links[desk.id].close("the cable was pulled")
        await until(lambda: desk.id not in pi.parts.links)
    finally:
        go_on.set()
    await until(lambda: read(pi.vault / "film.bin") == film)
    assert sum(taken) == len(film) + len(photo)


async def test_sync_and_status_say_when_no_connected_member_has_the_bytes(cluster, monkeypatch):
    desk, pi, nas = await cluster.mesh("desk", "pi", "nas")
    with monkeypatch.context() as patch:
        patch.setattr(desk.parts.replication.answers, "_send_blobs", lambda *a: asyncio.Future())
        await desk.write("v.bin", data := noise(300_000))
        await desk.write("n.md", "a note\n")
        await pi.receives("n.md", "a note\n")
        await desk.stop()
    with pytest.raises(LoremeshError, match=r"This node waits for 1 file\. nas waits for 1 file"):
        await pi.call("sync")
    assert "no connected member has: 1. Connect desk," in " ".join((await pi.status()).attention)
    await until(lambda: not pi.parts.worker.vault._parts.store.large.writers)  # or erasing waits
    await connected(await desk.start(), pi, nas)
    await pi.call("sync")
    assert read(nas.vault / "v.bin") == data and (await pi.status()).attention == []


@pytest.mark.parametrize("author", ["restored", "removed"])
async def test_bytes_that_went_with_a_disk_are_given_up(cluster, monkeypatch, tmp_path, author):
    monkeypatch.setattr(losses, "_LOOK_SECONDS", 0.05)
    desk, pi = await cluster.mesh("desk", "pi")
    await desk.write("v.bin", old := noise(300_000))
    await desk.call("sync")
    await desk.stop()
    shutil.copytree(desk.home.path, tmp_path / "backup")
    await desk.start()
    monkeypatch.setattr(desk.parts.replication.answers, "_send_blobs", lambda *a: asyncio.Future())
    await desk.write("v.bin", noise(300_000))
    await desk.write("n.md", "a note\n")
    await pi.receives("n.md", "a note\n")
    await desk.stop()

    if author == "removed":
        await pi.call("remove", member="desk")
    else:
        shutil.rmtree(desk.home.path)
        (tmp_path / "backup").rename(desk.home.path)
        await connected(await desk.start(), pi)
    while not (await pi.status()).vault.conflicts:
        await asyncio.sleep(0.02)
    await pi.call("sync")
    assert read(pi.vault / "v.bin") == old
    assert [c.kind for c in await pi.parts.worker.call(lambda v: v.conflicts(None, 9))] == ["lost"]


async def test_damaged_bytes_are_refused_and_their_sender_mends_its_store(cluster):
    desk, data = await cluster.node("desk"), noise(300_000)
    await desk.write("v.bin", data)
    await desk.parts.worker.call(lambda vault: vault.export_now())
    [piece] = [path for path in (desk.home.store / "large").iterdir() if len(path.name) == 16]
    piece.write_bytes(b"!" + data[1:])
    pi = await cluster.node("pi")
    await pi.join(desk)
    assert await until(lambda: read(pi.vault / "v.bin")) == data


async def test_a_check_of_the_store_holds_up_no_save(cluster, monkeypatch):
    desk, pi = await cluster.mesh("desk", "pi")
    started, go_on = threading.Event(), threading.Event()
    monkeypatch.setattr(Store, "damage", lambda store: started.set() or (go_on.wait(30) and None))
    checking = asyncio.create_task(desk.call("check_store"))
    try:
        await until(started.is_set)
        await desk.write("n.md", "words\n")
        await pi.receives("n.md", "words\n")
        assert not checking.done()
    finally:
        go_on.set()
    assert not (await checking)["damaged"]
