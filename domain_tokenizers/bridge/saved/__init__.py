"""A tokenizer as files: in a folder, or on the hub."""
