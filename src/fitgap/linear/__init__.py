"""Overfitting where every answer is exact: linear models, in float64. No torch."""

from fitgap.linear.descent import DescentPath, descent_path, penalty_for_steps, steps_for_penalty
from fitgap.linear.dropout import dropout_penalties, dropout_weights
from fitgap.linear.polynomials import (
    Errors,
    Polynomial,
    error_by_order,
    error_by_penalty,
    error_by_points,
    fit_polynomial,
    weight_table,
)
from fitgap.linear.ridge import RidgePath, ridge_path

__all__ = [
    "DescentPath",
    "Errors",
    "Polynomial",
    "RidgePath",
    "descent_path",
    "dropout_penalties",
    "dropout_weights",
    "error_by_order",
    "error_by_penalty",
    "error_by_points",
    "fit_polynomial",
    "penalty_for_steps",
    "ridge_path",
    "steps_for_penalty",
    "weight_table",
]
