"""Small models trained in PyTorch, and then checked exactly. Only the command line imports this."""
