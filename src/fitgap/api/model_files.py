"""A model as JSON plus safetensors. Neither can hold code."""

import hashlib
import json
import os
from pathlib import Path
from typing import Literal

import pydantic
import safetensors.torch

from fitgap.api.model import Model
from fitgap.data.encoding import Encoder
from fitgap.data.images.inputs import ImageEncoder
from fitgap.data.target import Target
from fitgap.errors import InputError
from fitgap.training.backbone import PREFIX, Architecture, Backbone
from fitgap.training.ensemble import Ensemble, Team
from fitgap.training.networks.convolutional import ConvNet
from fitgap.training.networks.head import Head
from fitgap.training.networks.perceptron import Perceptron
from fitgap.training.networks.tuned import Tuned
from fitgap.training.objective import Objective

DESCRIPTION, WEIGHTS = "model.json", "model.safetensors"
FORMAT_VERSION = 1


class _Header(pydantic.BaseModel):
    format: Literal["fitgap-run"]
    format_version: int


class _Description(_Header):
    target: Target
    encoder: Encoder | ImageEncoder
    backbone: Architecture | None = None
    networks: tuple[Perceptron | ConvNet | Head | Tuned, ...]
    shares: tuple[float, ...]
    weights_sha256: str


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
        networks=tuple(team.network for team in teams),  # type: ignore[misc]
        shares=model.ensemble.shares,
        weights_sha256=hashlib.sha256(weights).hexdigest(),
    )
    return {WEIGHTS: weights, DESCRIPTION: json.dumps(description.model_dump()).encode()}


def format_version(folder: Path) -> int | None:
    """None if `folder` is not a run."""
    try:
        return _Header.model_validate_json((folder / DESCRIPTION).read_bytes()).format_version
    except (OSError, pydantic.ValidationError):
        return None


def load(run: str | os.PathLike[str]) -> Model:
    """Open the model in a folder that `fit` wrote."""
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
    ensemble = Ensemble(Objective(description.target), tuple(teams), description.shares)
    frozen = {name: tensor for name, tensor in tensors.items() if name.startswith(PREFIX)}
    backbone = Backbone(description.backbone, frozen) if description.backbone else None
    return Model(description.encoder, ensemble, backbone)
