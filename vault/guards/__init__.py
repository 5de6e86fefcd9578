"""Pure tests for what must not sync unasked: accidents and secrets."""
