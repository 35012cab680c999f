"""A model as JSON plus safetensors. Neither can hold code."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydantic
import safetensors.torch

from fitgap.api.model import Model
from fitgap.api.runs import DESCRIPTION, RESULT, WEIGHTS, Header, format_version, scores_in
from fitgap.data.encoding import Encoder
from fitgap.data.images.inputs import ImageEncoder
from fitgap.data.samples import SampleEncoder
from fitgap.data.target import Target
from fitgap.errors import InputError
from fitgap.scores.decisions import Decision
from fitgap.training.backbone import PREFIX, Architecture, Backbone
from fitgap.training.ensemble import Ensemble, Team
from fitgap.training.networks.base import altered
from fitgap.training.networks.convolutional import ConvNet
from fitgap.training.networks.head import Head
from fitgap.training.networks.own.factory import Build, Factory
from fitgap.training.networks.own.network import Own
from fitgap.training.networks.own.probing import code_for, sample_outputs
from fitgap.training.networks.perceptron import Perceptron
from fitgap.training.networks.tuned import Tuned
from fitgap.training.objective import Objective

FORMAT_VERSION = 3


class _Description(Header):
    target: Target
    encoder: Encoder | ImageEncoder | SampleEncoder
    backbone: Architecture | None = None
    networks: tuple[Perceptron | ConvNet | Head | Tuned | Own, ...]
    shares: tuple[float, ...]
    weights_sha256: str
    sample_outputs: Sequence[float] = ()  # of a user's model
    decision: Decision = Decision()
    is_refit: bool = False


def model_files(model: Model) -> dict[str, bytes]:
    """File contents by name. Tensors are named TEAM.WEIGHT, with the member as their first axis."""
    teams = model.ensemble.teams
    tensors = {
        f"{index}.{name}": tensor
        for index, team in enumerate(teams)
        for name, tensor in (team.weights | {"temperature": team.temperatures}).items()
    } | (model.backbone.weights if model.backbone else {})
    weights = safetensors.torch.save({name: each.contiguous() for name, each in tensors.items()})
    description = _Description(
        format="fitgap-run",
        format_version=FORMAT_VERSION,
        target=model.target,
        encoder=model.encoder,
        backbone=model.backbone.architecture if model.backbone else None,
        networks=tuple(team.network.described() for team in teams),  # type: ignore[misc]
        shares=model.ensemble.shares,
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        sample_outputs=_sample_outputs(teams[0]),
        decision=model.ensemble.decision,
        is_refit=model.is_refit,
    )
    return {WEIGHTS: weights, DESCRIPTION: json.dumps(description.model_dump()).encode()}


def load(run: str | os.PathLike[str], model: Build | str | None = None) -> Model:
    """Open the model in a folder that `fit` wrote.

    A run holds no code, so one on your own model needs the same `model` factory again.
    """
    folder = Path(run).expanduser()
    version = format_version(folder)
    if version is None:
        raise InputError(
            f"{folder} is not a fitgap run: it has no readable {DESCRIPTION}. "
            "Give the folder that `fitgap fit` wrote."
        )
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder} was written by a newer fitgap (format {version}). Upgrade fitgap."
        )
    damaged = f"The run in {folder} is damaged or incomplete. Restore it, or fit again."
    try:
        description = _Description.model_validate_json((folder / DESCRIPTION).read_bytes())
        weights = (folder / WEIGHTS).read_bytes()
    except (OSError, pydantic.ValidationError) as error:
        raise InputError(damaged) from error
    if hashlib.sha256(weights).hexdigest() != description.weights_sha256:
        raise InputError(damaged)

    tensors = safetensors.torch.load(weights)
    teams = []
    for index, network in enumerate(description.networks):
        prefix = f"{index}."
        own = {
            name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)
        }
        temperatures = own.pop("temperature")
        teams.append(Team(network, own, temperatures))
    if isinstance(teams[0].network, Own):
        teams = _runnable(teams, model, description.sample_outputs)
    elif model is not None:
        raise InputError(
            f"The run in {folder} has one of fitgap's own networks. Leave out --model."
        )
    ensemble = Ensemble(
        Objective(description.target), tuple(teams), description.shares, description.decision
    )
    frozen = {name: tensor for name, tensor in tensors.items() if name.startswith(PREFIX)}
    backbone = Backbone(description.backbone, frozen) if description.backbone else None
    scores = {}
    with suppress(OSError, ValueError, KeyError, TypeError):  # the model needs no result
        scores = scores_in(json.loads((folder / RESULT).read_bytes()))
    return Model(description.encoder, ensemble, backbone, scores, description.is_refit)


def _runnable(
    teams: list[Team], model: Build | str | None, expected: Sequence[float]
) -> list[Team]:
    first = teams[0].network
    assert isinstance(first, Own)
    if model is None:
        raise InputError(
            f"This run was fitted on your own model, from {first.factory}, and holds no code. "
            "Give it again: --model FILE.py:FUNCTION, or load(run, model=build)."
        )
    factory = Factory(model)
    code = code_for(first, factory, teams[0].weights)
    teams = [replace(team, network=altered(team.network, code=code)) for team in teams]
    found = _sample_outputs(teams[0])
    tolerance = 1e-3 * np.abs(expected).max()
    if len(found) != len(expected) or not np.allclose(found, expected, 0, tolerance):
        raise InputError(
            f"{factory.name} builds a model that computes other outputs from the same weights "
            f"than {first.factory} did. Give the factory as it was when the run was fitted."
        )
    return teams


def _sample_outputs(team: Team) -> list[float]:
    return sample_outputs(team.network, team.weights) if isinstance(team.network, Own) else []
