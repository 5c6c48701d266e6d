"""Covering a huge domain by bounds over sets of inputs, for one layer of attention."""
