"""Analyses built on verdicts and honest runs."""
