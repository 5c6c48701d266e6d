"""Running a domain's cases one by one: all of them, or a sample."""
