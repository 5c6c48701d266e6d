"""A universality theorem carried out: from a formula to weights, and a bound on their error."""
