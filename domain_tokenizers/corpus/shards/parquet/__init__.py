"""Parquet files in which pyarrow writes every column but the ids.

pyarrow widens each id to four bytes and gives it two levels, one by one. Here the levels are runs and the ids stay as
they are, which is several times as fast, and makes the files of a small vocabulary two fifths smaller.
"""
