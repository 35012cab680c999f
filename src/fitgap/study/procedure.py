"""The steps of `fit`, in order."""

from dataclasses import replace
from typing import Any

import numpy as np

from fitgap import limits
from fitgap.attribution.shapley import on_off_combinations
from fitgap.augment.presets import FAMILIES
from fitgap.data.dataset import Dataset
from fitgap.remedies.recipe import Recipe
from fitgap.study import costs
from fitgap.study.blending import blended_model
from fitgap.study.details import class_details, number_details, threshold_findings
from fitgap.study.goal import Goal
from fitgap.study.images.families import with_suited_families
from fitgap.study.images.steps import ImageSteps
from fitgap.study.meter import Meter, Progress
from fitgap.study.plan import Plan
from fitgap.study.probes.subject import Subject
from fitgap.study.records import Measure, Planned, Study
from fitgap.study.sampling import searching_on_a_sample
from fitgap.study.scoring import Scoring
from fitgap.study.search import search, with_best_rate
from fitgap.study.skew import with_the_better_scale
from fitgap.study.trials import Trials, out_of_fold
from fitgap.training.compute import Compute
from fitgap.training.ensemble import Ensemble


def run_study(
    data: Dataset[Any],
    plan: Plan,
    goal: Goal,
    planned: Planned,
    compute: Compute,
    progress: Progress,
    afterwards: float = 0.0,
) -> tuple[Subject, Ensemble]:
    """`afterwards` is the work that will follow, as a share of this."""
    data, plan, trials = _begin(data, plan, goal, planned.seed, compute, progress, afterwards)
    objective, folds = trials.setting.objective, data.folds.final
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
    rows, predictions = held_out = out_of_fold(model, folds)
    validated = predictions, data.train.labels[rows]
    model = replace(model, decision=goal.decision(*validated))

    scoring = Scoring(data, trials, goal)
    scored = scoring.attribution(dict(zip(switches, switched, strict=True)), models, model.decision)
    details = (
        class_details(data, goal, model.decision, scored.predictions, scored.of_single, validated)
        if data.target.classes
        else number_details(data, scored.predictions)
    )
    study = Study(
        data=data.name,
        target=data.target,
        rows={"train": len(data.train.labels), "test": len(data.test.labels)},
        split=data.split,
        features={} if images else data.encoder.kinds,
        metric=goal.driver,
        metrics={key: Measure(m.name, m.rises, m.is_rate) for key, m in goal.metrics.items()},
        fair_metric=goal.fair,
        network=found.winner.network.described(),
        schedule=found.winner.schedule,
        baseline=scoring.baseline(baseline, scored.before),
        diagnosis=trials.diagnosis(baseline, folds),
        recipe=recipe,
        final=scoring.final(winner, model, scored.after),
        single=scored.single,
        attribution=scored.lines,
        references=scoring.references(linear),
        details=details,
        sweeps={
            name: [(at, goal.metric.shown(cost)) for at, cost in each]
            for name, each in found.sweeps.items()
        },
        findings=(*threshold_findings(details), *goal.findings(data), *data.findings),
        trainings=len(trials) + (images.trainings if images else 0),
        members=len(model.teams) * len(folds),
        plan=replace(planned, lanes=trials.spread.lanes),
        images=images.record(winner, model, scored.predictions) if images else None,
    )
    if not afterwards:
        progress("Scoring the test rows", 1.0)
    return Subject(data, study, trials, winner, scored.predictions, held_out), model


def best_model(
    data: Dataset[Any], plan: Plan, seed: int, compute: Compute
) -> tuple[Recipe, Ensemble]:
    """The recipe and the final model of a study of a table, with nothing scored."""
    data, plan, trials = _begin(data, plan, None, seed, compute, lambda *_: None)
    (winner,) = trials.run("", [search(trials, plan, data.folds.search).winner], data.folds.final)
    alone = Ensemble.of(trials.setting.objective, winner.team)
    return winner.candidate.recipe, blended_model(winner, trials, data) or alone


def _begin(
    data: Dataset[Any],
    plan: Plan,
    goal: Goal | None,
    seed: int,
    compute: Compute,
    progress: Progress,
    afterwards: float = 0.0,
) -> tuple[Dataset[Any], Plan, Trials]:
    """With the rows to search on, the scale of the target and the learning rate settled."""
    data, plan = searching_on_a_sample(data, plan, seed)
    limits.check_memory(costs.memory(data, plan), f"Fitting {data.name}")
    watched = goal.watched if goal else None
    code = getattr(plan.networks[0], "code", None)  # a user's
    compute = compute.of_a_study(data.target, data.train, data.folds, plan, code, watched, seed)
    setting = replace(costs.setting_for(data, plan, seed, compute), watched=watched)
    trials = Trials(
        setting, Meter((1 + afterwards) * costs.work(data, plan), progress), compute.spread
    )
    data, trials = with_the_better_scale(data, plan, trials)
    return data, with_best_rate(trials, plan, data.folds.search), trials
