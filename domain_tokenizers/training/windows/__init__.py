"""Windows straight from a FASTA file: where they lie, their symbols, and their ids."""
