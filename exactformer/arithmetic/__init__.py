"""What a network is run in. An `Arithmetic` computes and compares on arrays."""
