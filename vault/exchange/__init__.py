"""Moves history between nodes, and to a git remote. It never touches the folder."""
