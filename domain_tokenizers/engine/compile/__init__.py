"""A tokenizer.json -> the tables that the kernels walk."""
