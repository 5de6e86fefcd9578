from tests.memory.workspaces import bare, space

__all__ = ["bare", "space"]
