"""Files -> records, for the formats that every domain reads."""
