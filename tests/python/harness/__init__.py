"""Runs the real Pulumi CLI, the plugin and the simulator, on loopback only.

Tests get all of it through the fixtures in conftest.py.
"""
