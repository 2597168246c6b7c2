"""The trace type, its replay, and its minimal and canonical form."""
