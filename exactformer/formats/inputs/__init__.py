"""Inputs and masks, as people save them."""
