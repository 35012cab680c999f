"""Choose the network, then the recipe, on validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fitgap.attribution.shapley import on_off_combinations
from fitgap.data.splits import Fold
from fitgap.remedies.recipe import Recipe
from fitgap.study.plan import Plan
from fitgap.study.trials import Candidate, Trial, Trials

_CLEARLY_BETTER, _CLEARLY_WORSE = 0.98, 0.1
_CHOOSING, _SWEEPING = "Choosing the network", "Trying each remedy"


@dataclass(frozen=True)
class Search:
    winner: Candidate
    linear: Candidate
    sweeps: dict[str, list[tuple[float, float]]]


def with_best_rate(trials: Trials, plan: Plan, folds: Sequence[Fold]) -> Plan:
    """Judged under mild decay, which every model can take."""
    if len(plan.rates) < 2:
        return plan
    schedules = (replace(plan.schedule, learning_rate=rate) for rate in plan.rates)
    plans = {schedule: plan.on(schedule) for schedule in schedules}
    pilots = (
        Candidate(plan.networks[0], schedule, each.starter.only(["weight_decay"]))
        for schedule, each in plans.items()
    )
    return plans[_best(trials.run("Choosing the learning rate", pilots, folds)).candidate.schedule]


def search(trials: Trials, plan: Plan, folds: Sequence[Fold]) -> Search:
    chosen = _best_network(trials, plan, folds)
    linear = _best(trials.run(_SWEEPING, plan.references, folds)).candidate
    baseline, *sweep = _sweep(trials, chosen, plan, folds)
    underfits = trials.diagnosis(baseline, folds).verdict == "underfitting"
    if underfits and (network := chosen.network.wider()):
        (larger,) = trials.run("Adding capacity", [Candidate(network, plan.schedule)], folds)
        if _best([larger]).val_cost < _CLEARLY_BETTER * _best([baseline]).val_cost:
            chosen = larger.candidate
            baseline, *sweep = _sweep(trials, chosen, plan, folds)

    alone = {
        name: [t for t in sweep if name in t.candidate.recipe.remedies] for name in plan.strengths
    }
    strengths = Recipe.of({name: _strength(_best(tried), name) for name, tried in alone.items()})
    together = map(strengths.only, on_off_combinations(strengths.remedies))
    trials.run("Combining remedies", map(chosen.using, together), folds)

    alike = [t for t in trials.finished(folds) if t.candidate.using(chosen.recipe) == chosen]

    def final(trial: Trial) -> Candidate:
        steps = plan.final_steps
        return trial.candidate.on(replace(plan.schedule, steps=steps)) if steps else trial.candidate

    sweeps = {
        name: sorted(
            (float(getattr(final(trial).recipe, name)), trial.val_cost)
            for trial in (baseline, *tried)
        )
        for name, tried in alone.items()
    }
    return Search(final(_winner(alike, plan)), linear, sweeps)


def _best_network(trials: Trials, plan: Plan, folds: Sequence[Fold]) -> Candidate:
    """The linear references train beside whatever would leave a core idle."""
    first, *others = (Candidate(network, plan.schedule, plan.starter) for network in plan.networks)
    if not others:  # nothing waits on the choice, and one large population is quicker
        swept = map(first.using, [Recipe(), *plan.sweep])
        trials.run(_SWEEPING, [first, *swept, *plan.references], folds)
        return first
    best = _best(trials.run(_CHOOSING, [first, *others], folds))
    rival = Candidate(best.candidate.network.with_gates(), plan.schedule, plan.starter)
    return _best([best, trials.run(_CHOOSING, [rival, *plan.references], folds)[0]]).candidate


def _sweep(trials: Trials, chosen: Candidate, plan: Plan, folds: Sequence[Fold]) -> list[Trial]:
    recipes = [Recipe(), *plan.sweep]
    return trials.run(_SWEEPING, map(chosen.using, recipes), folds)


def _winner(trials: Sequence[Trial], plan: Plan) -> Trial:
    trials = [
        each
        for each in map(Trial.with_better_stopping, trials)
        if each.candidate.obeys(plan.schedule)
    ]
    best = _best(trials)
    patient = [t for t in trials if set(plan.slow_to_pay) <= set(t.candidate.recipe.remedies)]
    favoured = _best(patient or trials)
    return (
        favoured
        if favoured.val_cost <= best.val_cost + _CLEARLY_WORSE * abs(best.val_cost)
        else best
    )


def _best(trials: Sequence[Trial]) -> Trial:
    return min((trial.with_better_stopping() for trial in trials), key=lambda trial: trial.val_cost)


def _strength(trial: Trial, remedy: str) -> float:
    return float(getattr(trial.candidate.recipe, remedy))
