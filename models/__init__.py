"""Private. Networks, losses and decoding, in plain PyTorch."""
