"""The remedies, each with a strength per member of a population."""
