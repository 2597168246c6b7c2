"""Breaks a protocol on purpose, one small fault at a time, to see whether its properties notice."""
