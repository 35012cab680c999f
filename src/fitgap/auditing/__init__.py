"""Watch a training without changing it, and find its silent regularisation faults."""
