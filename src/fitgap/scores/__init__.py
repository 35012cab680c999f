"""How predictions are scored, and how probabilities become classes. No torch."""
