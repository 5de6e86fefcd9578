"""The named methods of `Vault`, by subject. Each only hands its work to the parts."""
