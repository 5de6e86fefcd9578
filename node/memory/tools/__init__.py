"""The agent's tools. `registry` lists them and `session` calls them, for MCP and the CLI alike."""
