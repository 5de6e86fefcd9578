"""Keeps the vault on a git remote, as a history of its own with real files in it."""
