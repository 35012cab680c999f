"""Early stopping as an L2 penalty (Goodfellow, Bengio and Courville, section 7.8).

The loss is half the mean squared error, with no intercept, and descent starts from zero.
A penalty here is α in (α/2)|w|²; `ridge_path` would call it α times the number of rows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fitgap.errors import InputError
from fitgap.linear.problems import Floats, counts, floats, problem
from fitgap.linear.spectra import spectrum


@dataclass(frozen=True)
class DescentPath:
    """An entry per number of `steps`, but for the Hessian's `eigenvalues`, largest first.

    `equivalent_penalties` is (steps, eigenvalues): what shrinks each direction exactly as much.
    `rule_penalties` is the rule's one value for all, and `rule_errors` how far ridge's weights
    at that value lie from descent's, as a share of descent's length.
    """

    steps: Floats
    weights: Floats
    eigenvalues: Floats
    equivalent_penalties: Floats
    rule_penalties: Floats
    rule_errors: Floats
    largest_stable_rate: float


def descent_path(X: ArrayLike, y: ArrayLike, learning_rate: float, steps: ArrayLike) -> DescentPath:
    """Gradient descent's weights after each number of `steps`, in closed form."""
    (x, given), times = problem(X, y), counts(steps, "A number of steps")[:, None]
    parts, rate = spectrum(x), _positive(learning_rate, "The learning rate")
    curvature = parts.values**2 / len(x)
    limit = 2 / curvature.max() if len(curvature) else np.inf
    if rate >= limit:
        raise InputError(
            f"Descent diverges at a learning rate of {rate:g}: on this data it must be below "
            f"{limit:.6g}. Lower it, or standardise the columns."
        )
    optimum = parts.along(given.reshape(len(x), -1)) / parts.values[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        left, gentle = (1 - rate * curvature) ** times, rate * curvature < 0.5
        reached = np.where(gentle, -np.expm1(times * np.log1p(-rate * curvature)), 1 - left)
        rule = 1 / (rate * times)
        exact = np.where(times > 0, curvature * left / reached, np.inf)
        miss = (curvature / (curvature + rule) - reached) ** 2 @ (optimum**2).sum(axis=1)
        errors = np.nan_to_num(np.sqrt(miss / (reached**2 @ (optimum**2).sum(axis=1))))
    weights = np.stack([parts.to_weights(share[:, None] * optimum) for share in reached])
    order = np.argsort(-curvature)
    return DescentPath(
        times[:, 0].astype(np.float64),
        weights if given.ndim == 2 else weights[..., 0],
        curvature[order],
        exact[:, order],
        rule[:, 0],
        errors,
        float(limit),
    )


def penalty_for_steps(learning_rate: float, steps: float) -> float:
    """The rule α ≈ 1/(ετ). It is close only in directions that have hardly been learnt."""
    return 1 / (_positive(learning_rate, "The learning rate") * _positive(steps, "The steps"))


def steps_for_penalty(learning_rate: float, penalty: float) -> float:
    """The rule τ ≈ 1/(εα)."""
    return 1 / (_positive(learning_rate, "The learning rate") * _positive(penalty, "The penalty"))


def _positive(value: float, name: str) -> float:
    if (number := float(floats(value, name, 0))) <= 0:
        raise InputError(f"{name} must be above 0, not {value!r}.")
    return number
