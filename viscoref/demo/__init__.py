"""The generator of the synthetic demo corpus."""
