"""Training curves: what they say, and when to stop. No torch."""
