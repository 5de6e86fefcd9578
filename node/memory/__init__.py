"""The private workspace. Nothing that talks to peers may import this."""
