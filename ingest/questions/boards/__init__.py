"""Questions about benchmarks and their boards."""
