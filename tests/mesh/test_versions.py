"""Nodes whose link or merge versions differ."""

import pytest

from protocol import wire
from protocol.versions import LINK_VERSION, MERGE_VERSION


@pytest.mark.parametrize(
    ("versions", "where"),
    [
        ({"wire": 1, "merge": 1}, "pi"),
        ({"merge": MERGE_VERSION + 1}, "this node"),
        ({"wire": LINK_VERSION + 1}, "this node"),
    ],
)
async def test_they_do_not_sync_and_status_says_which_to_upgrade(cluster, versions, where):
    desk, pi = await cluster.mesh("desk", "pi")
    puppet = await (await cluster.puppet(pi)).dial(desk, greet=False)
    await puppet.send(puppet.hello(**versions, release="9.9"))
    await puppet.next(wire.Members)
    status = await desk.status()
    assert [(peer.state, peer.release) for peer in status.peers] == [("incompatible", "9.9")]
    assert any(f"Upgrade Loremesh on {where}." in line for line in status.attention)
    assert isinstance(await puppet.ask(wire.PulseRequest()), wire.Refused)
