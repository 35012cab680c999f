"""The steps of `fit`, in order."""

import torch

from fitgap import limits
from fitgap.attribution.shapley import on_off_combinations
from fitgap.curves.diagnosis import diagnose_curves
from fitgap.data.dataset import Dataset
from fitgap.study.blending import final_model
from fitgap.study.plan import Effort, Plan, make_plan
from fitgap.study.records import Study
from fitgap.study.scoring import Scoring
from fitgap.study.search import search
from fitgap.study.trials import Progress, Trials
from fitgap.training import engine
from fitgap.training.ensemble import Ensemble
from fitgap.training.hardware import training_dtype
from fitgap.training.jobs import Job
from fitgap.training.loop import Setting
from fitgap.training.objective import Objective


def run_study(
    data: Dataset, effort: Effort, seed: int, device: torch.device, progress: Progress
) -> tuple[Study, Ensemble]:
    plan, objective, folds = make_plan(data, effort), Objective(data.target), data.folds.final
    work, memory = _estimate(data, plan)
    limits.check_memory(memory, f"Fitting {data.name}")
    setting = Setting(data.train, objective, seed, device, training_dtype(device))
    trials = Trials(setting, work, progress)

    found = search(trials, plan, data.folds.search)

    recipe = found.winner.recipe
    switches = list(on_off_combinations(recipe.remedies))
    wanted = [found.linear, *(found.winner.using(recipe.only(on)) for on in switches)]
    linear, *switched = trials.run("Switching remedies on and off", wanted, folds)
    baseline, winner = switched[0], switched[-1]

    model = final_model(winner, trials, data)

    progress("Scoring the test rows", 1.0)
    scoring = Scoring(data, seed)
    attribution, before, after = scoring.attribution(
        dict(zip(switches, switched, strict=True)), model
    )
    study = Study(
        data=data.name,
        target=data.target,
        rows={"train": len(data.train.labels), "test": len(data.test.labels)},
        split=data.split,
        features={each.column.name: each.column.kind for each in data.encoder.features},
        network=found.winner.network,
        schedule=plan.schedule,
        baseline=scoring.baseline(baseline, before),
        diagnosis=diagnose_curves(baseline.curves),
        recipe=recipe,
        final=scoring.final(winner, model, after),
        attribution=attribution,
        references=scoring.references(linear),
        sweeps=found.sweeps,
        findings=data.findings,
        trainings=len(trials),
        members=len(model.teams) * len(folds),
        seed=seed,
    )
    return study, model


def _estimate(data: Dataset, plan: Plan) -> tuple[float, float]:
    """The work of the likely trainings, and the bytes that their snapshots and predictions take."""
    folds, inputs = data.folds, data.train.inputs
    recipes = len(plan.networks) + len(plan.sweep) + 6
    jobs = recipes * len(folds.search) + 8 * len(set(folds.final) - set(folds.search))
    job = Job(plan.networks[0], plan.schedule, plan.starter, folds.final[0])
    outputs = job.network.outputs
    kept = 2 * (4 * engine.footprint(job, inputs) + 8 * outputs * len(job.fold.val))
    scored = 5 * 8 * len(folds.final) * len(data.test.labels) * outputs
    return jobs * engine.work(job, inputs), (jobs + 20) * kept + scored
