"""What the probes found, and the next steps that follow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from fitgap.curves.prescribing import Sign, Step, remedies_for
from fitgap.study.probes.bias_variance import BiasVariance, bias_variance
from fitgap.study.probes.capacity import Capacity, capacity
from fitgap.study.probes.co_adaptation import CoAdaptation, co_adaptation
from fitgap.study.probes.memorising import Memorising, memorising
from fitgap.study.probes.more_data import MoreData, more_data
from fitgap.study.probes.subject import Subject
from fitgap.study.probes.weights import StopOrDecay, WeightSizes, stop_or_decay, weight_sizes
from fitgap.study.records import Study
from fitgap.wording import readable

Record = MoreData | Capacity | BiasVariance | Memorising | CoAdaptation | WeightSizes | StopOrDecay


def probes(goal: float | None) -> dict[str, Callable[[Subject], Any]]:
    return {
        "more_data": partial(more_data, goal=goal),
        "capacity": capacity,
        "bias_variance": bias_variance,
        "memorising": memorising,
        "co_adaptation": co_adaptation,
        "weights": weight_sizes,
        "stop_or_decay": stop_or_decay,
    }


@dataclass(frozen=True)
class Explained:
    study: Study
    more_data: MoreData
    capacity: Capacity
    bias_variance: BiasVariance
    memorising: Memorising
    co_adaptation: CoAdaptation
    weights: WeightSizes
    stop_or_decay: StopOrDecay

    @property
    def records(self) -> dict[str, Record]:
        return {name: getattr(self, name) for name in probes(None)}

    @property
    def signs(self) -> list[Sign]:
        fall = self.co_adaptation.fall
        seen: dict[Sign, bool] = {
            "co_adaptation": fall is not None and fall.interval[0] > 0,
            "large_weights": self.weights.gain.interval[0] > 0,
        }
        return [sign for sign, is_seen in seen.items() if is_seen]

    def ranked_steps(self) -> list[Step]:
        """By the size of their measured fall in loss; then the rest, as prescribed."""
        study, lines = self.study, self.study.attribution["loss"]
        measured = dict(self._beyond_the_fit())
        for remedy in study.recipe.remedies:
            if lines[remedy].reading == "helped":
                why = (
                    f"It took {readable(lines[remedy].gain)} off the loss; the fitted model has it."
                )
                measured[Step(remedy, why)] = lines[remedy].gain
        kind = "images" if study.images else "table" if study.features else None
        prescribed = remedies_for(study.diagnosis.verdict, self.signs, kind, study.recipe.remedies)
        steps = sorted(measured, key=lambda step: -measured[step])
        # What the search, the sizes or the curve judged needs no guess, unless a probe backs it.
        settled = {*lines, "capacity", *["more_data"] * bool(self.more_data.forecasts)}
        settled -= {_REMEDY[sign] for sign in self.signs}
        settled |= {step.remedy for step in steps}
        guesses = [step for step in prescribed if step.remedy not in settled]
        if self.more_data.reading == "too few rows":
            guesses.sort(key=lambda step: step.remedy != "more_data")
        return [*steps, *guesses] or [Step("better_inputs", _NOTHING_HELPS)]

    def _beyond_the_fit(self) -> list[tuple[Step, float]]:
        found, data, size = [], self.more_data, self.capacity
        if data.reading == "falling":
            fall = data.loss - data.forecasts[2].value
            found.append(
                (
                    Step(
                        "more_data",
                        f"Twice the rows should take about {readable(fall)} off the loss.",
                    ),
                    fall,
                )
            )
        if size.best and size.gain and size.reading in ("too small", "too big"):
            gain = readable(size.gain.value)
            why = f"A {size.best.axis} of {size.best.value} took {gain} off validation loss."
            found.append((Step("capacity", why), size.gain.value))
        return found


_REMEDY = {"co_adaptation": "dropout", "large_weights": "weight_decay"}
_NOTHING_HELPS = (
    "Neither more rows, another size nor a remedy is shown to help. Look for more telling inputs."
)
