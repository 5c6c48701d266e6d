"""Faster ways to the results of the reference pass."""
