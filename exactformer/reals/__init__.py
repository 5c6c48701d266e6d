"""What a weight is: exact real numbers, and their syntax."""
