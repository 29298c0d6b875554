"""What a tokenizer would do to a corpus."""
