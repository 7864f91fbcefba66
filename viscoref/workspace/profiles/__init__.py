"""What each other profile changes in the demo's params.yaml."""
