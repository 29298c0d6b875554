"""ARC grids."""
