"""The rankers that the transformer is compared with."""
