"""`fitgap learn`: pages that show what `experiments/` measured, and notebooks."""
