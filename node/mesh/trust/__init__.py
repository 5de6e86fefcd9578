"""Who is a member: this node's key, its certificate and the roster."""
