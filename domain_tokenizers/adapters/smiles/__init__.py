"""Molecules and reactions."""
