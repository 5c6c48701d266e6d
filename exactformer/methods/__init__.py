"""Ways to gather evidence about a statement."""
