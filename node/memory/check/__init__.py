"""Gathers the evidence that the rules judge."""
