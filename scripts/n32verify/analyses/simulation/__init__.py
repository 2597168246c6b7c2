"""Runs the verified descriptions for real, and sets the results beside the papers'."""
