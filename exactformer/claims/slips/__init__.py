"""Finding the slips of ordinary Python that would make a claim say less than it seems to."""
