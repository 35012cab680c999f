"""Shapley values and their intervals. No torch."""
