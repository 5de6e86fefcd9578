"""Makes a new workspace, or adds to an existing one what the spec needs."""
