"""Floating and fixed point, bit for bit."""
