"""The engine: train many (recipe, fold) jobs and return their curves, predictions and weights."""
