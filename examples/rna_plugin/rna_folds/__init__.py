"""RNA with its secondary structure: a plugin with a file format, a second track, a drawing and a collator."""
