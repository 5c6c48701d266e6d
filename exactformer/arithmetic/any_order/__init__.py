"""Bounds on what any kernel computes, however it orders, fuses or widens the operations."""
