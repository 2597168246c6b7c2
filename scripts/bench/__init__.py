"""The benchmark: `make bench`. Every figure is compared with another of the same run."""
