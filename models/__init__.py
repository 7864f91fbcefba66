"""Private. Networks, losses and decoding, in plain PyTorch."""

import os

# Else transformers fetches and runs kernels from the hub when a model on CUDA goes from train() to eval().
os.environ.setdefault("USE_HUB_KERNELS", "0")
