"""Jobs, processes, limits and the cache."""
