"""What a person does to a vault: look at it, resolve, restore and release."""
