"""What all nodes agree on. Pure: it is handed bytes and the time."""
