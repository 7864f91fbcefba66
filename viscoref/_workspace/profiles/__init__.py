"""What the cpu and full profiles change in the demo's params.yaml."""
