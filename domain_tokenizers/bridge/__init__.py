"""The `transformers` tokenizer API, carried out by the engine. Knows no domain."""
