"""The steps of `fit`, in order."""

from typing import Any

import numpy as np

from fitgap import limits
from fitgap.attribution.shapley import on_off_combinations
from fitgap.augment.presets import FAMILIES
from fitgap.curves.diagnosis import diagnose_curves
from fitgap.data.dataset import Dataset
from fitgap.jobs.workers import usable_cores
from fitgap.remedies.recipe import Recipe
from fitgap.study.blending import blended_model
from fitgap.study.images.families import with_suited_families
from fitgap.study.images.planning import extra_work
from fitgap.study.images.steps import ImageSteps
from fitgap.study.meter import Meter, Progress
from fitgap.study.plan import Plan
from fitgap.study.probes.subject import Subject
from fitgap.study.records import Study
from fitgap.study.sampling import searching_on_a_sample
from fitgap.study.scoring import Scoring
from fitgap.study.search import search, with_best_rate
from fitgap.study.trials import Candidate, Trials
from fitgap.training import chunks
from fitgap.training.compute import Compute
from fitgap.training.ensemble import Ensemble
from fitgap.training.hardware import dtype_for
from fitgap.training.loop import Setting
from fitgap.training.objective import Objective


def run_study(
    data: Dataset[Any],
    plan: Plan,
    seed: int,
    compute: Compute,
    progress: Progress,
    afterwards: float = 0.0,
) -> tuple[Subject, Ensemble]:
    """`afterwards` is the work that will follow, as a share of this."""
    data, plan = searching_on_a_sample(data, plan, seed)
    code = getattr(plan.networks[0], "code", None)  # of a user's model
    compute = compute.of_a_study(data.target, data.train, data.folds, plan, code, seed)
    trials, folds = _trials(data, plan, seed, compute, progress), data.folds.final
    trials.meter.allow_for((1 + afterwards) * _work(data, plan) / 1.05)
    objective, plan = trials.setting.objective, with_best_rate(trials, plan, data.folds.search)
    if images := plan.images and ImageSteps(data, plan.images, trials):
        plan = images.begin(plan)
    elif plan.networks[0].families == FAMILIES:  # arrays that are shaped as images
        few, every = data.folds.search[:2], np.arange(len(data.train.labels))
        plan, _ = with_suited_families(trials, plan, plan.schedule.halved, few, every)

    found = search(trials, plan, data.folds.search)

    recipe = found.winner.recipe
    switches = list(on_off_combinations(recipe.remedies))
    wanted = [found.linear, *(found.winner.using(recipe.only(on)) for on in switches)]
    linear, *switched = trials.run("Switching remedies on and off", wanted, folds)
    baseline, winner = switched[0], switched[-1]

    models: dict[str, Ensemble | None] = {"ensembling": Ensemble.of(objective, winner.team)}
    models |= (
        images.finish(winner) if images else {"other_recipes": blended_model(winner, trials, data)}
    )
    *_, model = filter(None, models.values())

    scoring = Scoring(data, trials)
    scored = scoring.attribution(dict(zip(switches, switched, strict=True)), models)
    study = Study(
        data=data.name,
        target=data.target,
        rows={"train": len(data.train.labels), "test": len(data.test.labels)},
        split=data.split,
        features={} if images else data.encoder.kinds,
        network=found.winner.network.described(),
        schedule=found.winner.schedule,
        baseline=scoring.baseline(baseline, scored.before),
        diagnosis=diagnose_curves(baseline.curves),
        recipe=recipe,
        final=scoring.final(winner, model, scored.after),
        attribution=scored.lines,
        references=scoring.references(linear),
        sweeps=found.sweeps,
        findings=data.findings,
        trainings=len(trials) + (images.trainings if images else 0),
        members=len(model.teams) * len(folds),
        seed=seed,
        device="cuda" if compute.spread.on_gpus else compute.device.type,
        lanes=compute.spread.lanes,
        images=images.record(winner, model, scored.predictions) if images else None,
    )
    if not afterwards:
        progress("Scoring the test rows", 1.0)
    return Subject(data, study, trials, winner, scored.predictions), model


def best_model(
    data: Dataset[Any], plan: Plan, seed: int, compute: Compute
) -> tuple[Recipe, Ensemble]:
    """The recipe and the final model of a study of a table, with nothing scored."""
    data, plan = searching_on_a_sample(data, plan, seed)
    trials = _trials(data, plan, seed, compute, lambda *_: None)
    (winner,) = trials.run("", [search(trials, plan, data.folds.search).winner], data.folds.final)
    alone = Ensemble.of(trials.setting.objective, winner.team)
    return winner.candidate.recipe, blended_model(winner, trials, data) or alone


def _trials(
    data: Dataset[Any], plan: Plan, seed: int, compute: Compute, progress: Progress
) -> Trials:
    limits.check_memory(_memory(data, plan), f"Fitting {data.name}")
    device, dtype = compute.device, dtype_for(_largest(plan).network, compute.device)
    setting = Setting(
        data.train, Objective(data.target), seed, device, dtype, {}, compute.store, compute.compiled
    )
    return Trials(setting, Meter(_work(data, plan), progress), compute.spread)


def _largest(plan: Plan) -> Candidate:
    return (plan.images and plan.images.finalist) or Candidate(plan.networks[0], plan.schedule)


def _likely_jobs(data: Dataset[Any], plan: Plan) -> int:
    folds, recipes = (
        data.folds,
        len(plan.rates or plan.networks) + len(plan.sweep) + (4 if plan.images else 6),
    )
    switched = 4 if plan.images else 8
    longer = (plan.final_steps or plan.schedule.steps) / plan.schedule.steps
    return recipes * len(folds.search) + round(
        longer * switched * len(set(folds.final) - set(folds.search))
    )


def _work(data: Dataset[Any], plan: Plan) -> float:
    job = Candidate(plan.networks[0], plan.schedule).job(data.folds.final[0])
    extra = extra_work(data, plan) if plan.images else 0
    return _likely_jobs(data, plan) * chunks.work(job, data.train.inputs) + extra


def _memory(data: Dataset[Any], plan: Plan) -> float:
    """Bytes: snapshots and predictions, and the largest training on every core."""
    inputs, folds = data.train.inputs, data.folds.final
    usual = Candidate(plan.networks[0], plan.schedule)
    largest = _largest(plan)
    outputs = usual.network.outputs
    kept = 2 * (4 * usual.network.size(inputs).weights + 8 * outputs * len(folds[0].val))
    scored = 5 * 8 * len(folds) * len(data.test.labels) * outputs
    at_once = (
        min(usable_cores(), len(folds))
        * chunks.BYTES_PER_NUMBER
        * chunks.footprint(largest.job(folds[0]), inputs)
    )
    finalists = 12 * len(folds) * largest.network.size(inputs).weights
    return (_likely_jobs(data, plan) + 20) * kept + scored + at_once + finalists
