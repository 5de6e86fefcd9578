"""Whom to pass news on to, so that it reaches everyone in about one message each."""

from collections.abc import Mapping


def relay_targets(
    me: str, sender: str, author: str | None, peers_of: Mapping[str, frozenset[str]]
) -> list[str]:
    """`peers_of` maps each of our peers to its own peers. In a full mesh the answer is nobody."""
    is_first_hop = author in peers_of or sender == author
    source = author if author and is_first_hop else sender
    reached = peers_of.get(source, frozenset())
    targets = [peer for peer in peers_of if peer not in reached and peer not in (sender, author)]
    if not is_first_hop:
        return targets
    # All of the author's peers get the news, so only the first of them that can needs to act.
    # The others count on it, so it acts even if the news came to it by another way.
    return [peer for peer in targets if me == min(reached & peers_of[peer] | {me})]
