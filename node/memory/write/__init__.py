"""Changes private files safely: backup, swap and audit."""
