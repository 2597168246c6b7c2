"""From text to a checked `Protocol`, with errors that a person can act on."""
