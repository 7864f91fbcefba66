"""Making a VisPro of one's own: surveys, quality control and adjudication (Yu et al. 2019, 2.2 to 2.4)."""
