"""The pass of an imported graph."""
