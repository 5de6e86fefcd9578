"""What a workspace holds, and how to read and lock it."""
