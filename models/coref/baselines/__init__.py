"""The first paper's other resolvers."""
