"""Measures the release build and its peers in one run. docs/internals/benchmarks.md has the method."""
