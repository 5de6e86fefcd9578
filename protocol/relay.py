"""Whom to pass news on to, so that it reaches everyone in about one message each."""

from collections.abc import Mapping


def relay_targets(
    me: str, sender: str, author: str | None, peers_of: Mapping[str, frozenset[str]]
) -> list[str]:
    """`peers_of` maps each of our peers to its own peers. In a full mesh the answer is nobody."""
    senders_peers = peers_of.get(sender, frozenset())
    reached = {sender, author, *senders_peers, *peers_of.get(author or "", ())}
    targets = [peer for peer in peers_of if peer not in reached]
    if sender != author:
        return targets
    # All of the author's peers have the news, so only the first of them that can needs to act.
    return [peer for peer in targets if me == min(senders_peers & peers_of[peer] | {me})]
