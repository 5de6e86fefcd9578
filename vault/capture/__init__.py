"""Turns a changed file into a commit, or holds it. Start at `commit`; `history` is next."""
