"""Weights as JSON."""
