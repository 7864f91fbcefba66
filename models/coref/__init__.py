"""VisCoref (Yu et al. 2019) on a fine-tuned encoder."""
