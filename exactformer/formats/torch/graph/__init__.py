"""Any module from tokens to logits, read through torch.export. This imports PyTorch."""
