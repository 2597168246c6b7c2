"""`expected/`: read, compare, accept."""
