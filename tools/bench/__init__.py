"""Measures the release build and its peers, as docs/internals/benchmarks.md describes."""
