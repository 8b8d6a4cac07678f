"""Runs the real Pulumi CLI, the plugin and the simulator, on loopback only.

The demo and the benchmarks use it, and the end-to-end tests get it through their fixtures.
"""
