"""Full-text search over private memory and the vault. The index stays in the node's home."""
