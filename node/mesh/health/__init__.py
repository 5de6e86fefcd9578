"""Checks peers' memory, and keeps the signed reports."""
