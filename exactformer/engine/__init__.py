"""The one forward pass, over any arithmetic, on a batch."""
