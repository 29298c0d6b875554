"""Rows of ids -> a folder of shards, resumably."""
