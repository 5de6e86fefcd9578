"""Discovery, pairing, links to peers, replication and the health exchange."""
