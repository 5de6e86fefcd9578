"""Where bytes are kept: the git directory and the SQLite index."""
