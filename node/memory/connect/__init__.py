"""Setting an agent up to use this node, by adding to its own settings."""
