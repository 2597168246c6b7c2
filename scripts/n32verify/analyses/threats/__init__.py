"""Finds the smallest sets of leaks that break each property."""
