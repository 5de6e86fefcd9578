"""The running node: wires the vault, the mesh and the workspace together."""
