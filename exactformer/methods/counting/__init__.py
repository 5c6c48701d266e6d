"""Networks that only count: their heads see how often each row occurs, and not where."""
