"""Records -> rows of ids, and back."""
