"""The shared folder and its git history. Knows nothing of networks or workspaces."""
