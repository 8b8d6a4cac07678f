"""Measures the release build and its peers in one run. docs/benchmarks.md has the method."""
