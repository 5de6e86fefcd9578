"""Keeps a workspace healthy: checkpoints, recaps, repairs and maintenance."""
