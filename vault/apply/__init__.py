"""Writes what history holds into the folder. A peer's save ends here."""
