"""A user's own model, as a network of the engine."""
