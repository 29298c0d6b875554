"""A domain inside the text of a general LLM."""
