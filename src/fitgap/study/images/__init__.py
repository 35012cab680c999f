"""The steps of a study that only images have."""
