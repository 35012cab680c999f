"""Augmentation: new training examples from old ones."""
