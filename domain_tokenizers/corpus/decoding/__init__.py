"""Shards or JSON Lines -> values, and the files of their domain."""
