"""What `threats` prints and writes."""
