"""Sharing a sweep among processes, and among days."""
