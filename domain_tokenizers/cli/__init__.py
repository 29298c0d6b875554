"""The `domtok` command."""
