"""From the arguments of `fit` to its result: plan, study, and gather what a run holds."""

import time
from dataclasses import replace
from numbers import Integral
from types import SimpleNamespace
from typing import Any, get_args

import numpy as np
import pandas as pd

from fitgap.api.efforts import effort_within, over_the_limit, seconds_in
from fitgap.api.model import Model
from fitgap.api.planning import plan_fit
from fitgap.api.predicting import IMAGE_COLUMN, as_predictions
from fitgap.api.result import FitResult
from fitgap.api.runs import scores_in
from fitgap.attribution.intervals import Values
from fitgap.data.columns import Rows
from fitgap.data.dataset import Examples
from fitgap.errors import InputError, check_choice
from fitgap.study.control import fixed_strengths, with_fixed
from fitgap.study.goal import goal_for
from fitgap.study.plan import Effort
from fitgap.study.probes.subject import Subject
from fitgap.study.procedure import run_study
from fitgap.study.records import Planned
from fitgap.study.refitting import refitted
from fitgap.training.backbone import Backbone
from fitgap.training.compute import Compute
from fitgap.training.ensemble import Ensemble
from fitgap.training.networks.head import Head
from fitgap.training.networks.own.network import Own

_SHARE_OF_A_REFIT = 0.3  # of a fit's work


def carry_out(
    asked: SimpleNamespace, compute: Compute, afterwards: float
) -> tuple[FitResult, Subject]:
    start, fixed = time.monotonic(), fixed_strengths(asked.remedies, asked.set)
    _settle(asked)
    data, plan_at, pretrained = plan_fit(asked, compute.device)
    goal = goal_for(data, asked.metric, asked.positive, asked.recall, asked.precision)
    network = with_fixed(plan_at("quick"), fixed).networks[0]
    if asked.compile and not network.compiles:
        raise InputError("--compile applies only to fitgap's own network for tables. Leave it out.")
    if compute.spread.cluster and isinstance(network, Own):
        compute.spread.cluster.files += network.code.factory.files

    afterwards += _SHARE_OF_A_REFIT * bool(asked.refit)
    effort: Effort = asked.effort or "standard"
    limit, foreseen = asked.time_limit, None
    if limit:
        effort, foreseen = effort_within(
            limit, start, data, lambda each: with_fixed(plan_at(each), fixed), compute, afterwards
        )
        if foreseen > limit:
            asked.advise(advice := over_the_limit(foreseen, limit))
            data = replace(data, findings=(*data.findings, advice))
    device = "cuda" if compute.spread.on_gpus else compute.device.type
    planned = Planned(effort, asked.seed, device, compute.spread.lanes, limit, foreseen)
    plan = with_fixed(plan_at(effort), fixed)
    subject, ensemble = run_study(data, plan, goal, planned, compute, asked.progress, afterwards)
    return _result(subject, ensemble, pretrained, asked.refit), subject


def _settle(asked: SimpleNamespace) -> None:
    """Check what needs no data."""
    if not isinstance(asked.seed, Integral) or int(asked.seed) < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {asked.seed!r}.")
    if asked.effort is not None:
        check_choice("effort", asked.effort, get_args(Effort))
    if asked.time_limit is not None:
        if asked.effort:
            raise InputError("--time-limit picks the effort. Give one or the other.")
        asked.time_limit = seconds_in(asked.time_limit)
    asked.seed = int(asked.seed)
    asked.progress, asked.advise = asked.progress or _ignore, asked.advise or _ignore


def _result(
    subject: Subject, ensemble: Ensemble, pretrained: Backbone | None, refit: bool
) -> FitResult:
    data, study = subject.data, subject.study
    frozen = pretrained if isinstance(ensemble.teams[-1].network, Head) else None

    def beside_the_truth(examples: Examples[Any], rows: Rows, outputs: Values) -> pd.DataFrame:
        labels, classes = examples.labels[rows], data.target.classes
        actual = np.array(classes)[labels.astype(np.intp)] if classes else labels
        place = IMAGE_COLUMN if study.images else "row"
        return as_predictions(
            ensemble,
            pd.DataFrame({place: np.asarray(examples.places)[rows], "actual": actual}),
            outputs,
        )

    return FitResult(
        data.encoder,
        ensemble,
        frozen,
        scores_in(study.to_dict()),
        study=study,
        test_predictions=beside_the_truth(
            data.test, np.arange(len(data.test.labels)), subject.predictions
        ),
        out_of_fold=beside_the_truth(data.train, *subject.held_out),
        refit=Model(data.encoder, refitted(subject, ensemble, pretrained), frozen, is_refit=True)
        if refit
        else None,
    )


def _ignore(*_: object) -> None:
    pass
