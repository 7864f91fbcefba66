"""Object detectors that give labels, regions and features in one pass."""
