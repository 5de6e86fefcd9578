"""Takes bytes out of history: `prune` for this node alone, and `erase` for every member."""
