"""Passes that stand for real kernels: PyTorch's own, and bounds on any."""
