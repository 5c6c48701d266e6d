"""From and to live PyTorch modules."""
