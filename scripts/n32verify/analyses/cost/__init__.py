"""What a handshake costs: its honest run, counted and then executed with real cryptography.

`tally` needs no cryptography and is deterministic; `timing` needs the `cost` extra.
"""
