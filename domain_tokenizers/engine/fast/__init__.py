"""Drives the kernels: over whole texts, and over a text that arrives in pieces."""
