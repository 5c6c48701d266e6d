"""What a user writes. It decides nothing."""
