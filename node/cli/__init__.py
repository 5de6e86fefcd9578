"""The `loremesh` command."""
