"""Describe a handshake once, and verify it with ProVerif, Tamarin and an embedded search."""
