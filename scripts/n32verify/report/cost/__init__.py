"""The cost of each handshake, for the terminal, as JSON and as a page."""
