"""Turns a changed file into a commit, or holds it. A save goes from here to `history`."""
