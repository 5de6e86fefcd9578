"""Finds out why a node is not working, and says what to do about it."""
