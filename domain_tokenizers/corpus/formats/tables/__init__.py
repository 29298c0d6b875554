"""Formats with columns: delimited text, JSON and Parquet."""
