"""Rows in any form to the batch that a model takes."""
