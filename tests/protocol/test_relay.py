import random
from itertools import combinations

import pytest

from protocol.relay import relay_targets


def spread(nodes, edges, author, chance):
    """Delivers in any order; each node passes on only what is new to it. Counts the messages."""
    peers = {n: frozenset(b if a == n else a for a, b in edges if n in (a, b)) for n in nodes}
    travelling = [(author, peer) for peer in sorted(peers[author])]
    reached, messages = {author}, 0
    while travelling:
        sender, me = travelling.pop(chance.randrange(len(travelling)))
        messages += 1
        if me not in reached:
            reached.add(me)
            known = {peer: peers[peer] for peer in sorted(peers[me])}
            travelling += [(me, to) for to in relay_targets(me, sender, author, known)]
    return reached, messages


def test_news_reaches_every_node_of_any_connected_graph():
    for seed in range(4000):
        chance = random.Random(seed)
        nodes = chance.sample("abcdefghij", chance.randint(2, 10))
        edges = [(node, chance.choice(nodes[:n])) for n, node in enumerate(nodes) if n]
        edges += [pair for pair in combinations(nodes, 2) if chance.random() < seed % 5 / 10]
        assert spread(nodes, edges, chance.choice(nodes), chance)[0] == set(nodes), seed


@pytest.mark.parametrize("missing", [0, 1])
def test_a_full_mesh_costs_one_message_a_node_even_with_a_link_down(missing):
    nodes = "abcdefgh"
    edges = list(combinations(nodes, 2))[missing:]
    assert spread(nodes, edges, "a", random.Random(0)) == (set(nodes), len(nodes) - 1)


def test_a_node_that_others_count_on_acts_even_if_the_news_comes_the_long_way():
    peers_of = {"author": {"me", "x"}, "far": {"me", "last"}, "last": {"me", "x", "far"}}
    assert relay_targets("me", "far", "author", peers_of) == ["last"]
