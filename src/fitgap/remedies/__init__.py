"""The remedies: for a user's own model, and for a population with a strength per member."""
