"""The pixel kernel for the CPU, in Numba. Start at `paint.py`."""
