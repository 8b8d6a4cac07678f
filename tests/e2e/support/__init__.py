"""What only the end-to-end tests need. What the demo and the benchmarks share is in tools/."""
