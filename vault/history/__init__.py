"""Signed commits, their edits, and the notes that these settle into."""
