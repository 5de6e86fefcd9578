"""Carries the vault's commits over links, from `vault.exchange` to the peer's."""
