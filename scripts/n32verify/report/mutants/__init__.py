"""What `mutate` prints and writes."""
