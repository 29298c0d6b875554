"""Proteins with a track of structure codes, for DPLM2."""
