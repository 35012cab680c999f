"""Training logs to curves. Readers give named series; `picking` and `aligning` do the rest."""
