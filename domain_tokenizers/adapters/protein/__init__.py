"""Protein sequences."""
