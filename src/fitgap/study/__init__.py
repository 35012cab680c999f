"""The questions that `fit` asks of the engine: what is wrong, what fixes it, which fix did it."""
