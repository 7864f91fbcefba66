"""The command line. Modules here import torch, Ray and Beam only inside the commands that need them."""
