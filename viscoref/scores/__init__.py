"""The official scores of VisPro and VisDial."""
