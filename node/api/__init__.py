"""Local interfaces: the control API on loopback, the dashboard, metrics and MCP."""
