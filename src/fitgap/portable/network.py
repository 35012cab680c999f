"""A whole ensemble as one module: from the file's inputs to probabilities or numbers."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from fitgap.data.encoding import Encoder
from fitgap.data.images.inputs import ImageEncoder
from fitgap.data.samples import SampleEncoder
from fitgap.pictures.decoding import cell_means
from fitgap.portable.readers import encoded, ports_of, view_matrices
from fitgap.remedies.modules import main_output
from fitgap.training.backbone import Backbone
from fitgap.training.ensemble import Ensemble, Team
from fitgap.training.networks.base import members
from fitgap.training.networks.head import Head
from fitgap.training.networks.own.network import Own
from fitgap.training.networks.perceptron import Perceptron, Rows


class Whole(nn.Module):
    def __init__(
        self,
        encoder: Encoder | ImageEncoder | SampleEncoder,
        ensemble: Ensemble,
        backbone: Backbone | None,
    ) -> None:
        super().__init__()
        self._encoder, self._ensemble, self._backbone = encoder, ensemble, backbone
        self.ports = ports_of(encoder)
        self.own = nn.ModuleList(
            nn.ModuleList(team.network.code.holding(each) for each in members(team.weights))
            for team in ensemble.teams
            if isinstance(team.network, Own)
        )
        if isinstance(encoder, ImageEncoder):
            views = {view for team in ensemble.teams for view in team.network.views}
            self._views = {
                v: view_matrices(v, encoder.stored.side, encoder.size) for v in sorted(views)
            }

    def forward(self, *given: Tensor) -> Tensor:
        read, ensemble = self._reader(given), self._ensemble
        blend: Any = 0
        for index, (team, share) in enumerate(zip(ensemble.teams, ensemble.shares, strict=True)):
            views = [self._outputs(index, team, read(team, view)) for view in team.network.views]
            predictions = ensemble.objective.calibrated(
                torch.stack(views).mean(0), team.temperatures
            )
            blend = blend + predictions.mean(0) * torch.tensor(share, dtype=torch.float64)
        return blend  # type: ignore[no-any-return]

    def _outputs(self, index: int, team: Team, batch: Any) -> Tensor:
        if isinstance(network := team.network, Own):
            raw = [main_output(model(batch)) for model in self.own[index].children()]
            return network.as_outputs(
                torch.stack([each.reshape(batch.shape[0], -1) for each in raw])
            )
        return network(team.weights, batch, torch.float32)

    def _reader(self, given: tuple[Tensor, ...]) -> Callable[[Team, str], Any]:
        """What each team reads in each view. What teams share is computed once."""
        encoder = self._encoder
        if isinstance(encoder, SampleEncoder):
            return lambda *_: given[0]
        if isinstance(encoder, Encoder):
            inputs = encoded(encoder, given)
            return lambda team, _: _rows(team, inputs, encoder.vocabulary)

        pixels = given[0].permute(0, 3, 1, 2).float() / (1 if encoder.stored.deep else 255)
        seen = {view: down @ pixels @ across.T for view, (down, across) in self._views.items()}
        features = {}
        if backbone := self._backbone:
            heads = (t.network for t in self._ensemble.teams if isinstance(t.network, Head))
            for view in {view for head in heads for view in head.views}:
                features[view] = backbone.architecture.features_of(
                    seen[view], backbone.weights, torch.float32
                )
        cells = torch.from_numpy(cell_means(encoder.stored.side))

        def read(team: Team, view: str) -> Tensor:
            if not isinstance(team.network, Head):
                return seen[view]
            is_linear = team.network.reads == "thumbnails"
            return (
                (cells @ pixels @ cells.T).permute(0, 2, 3, 1).flatten(1)
                if is_linear
                else features[view]
            )

        return read


def _rows(team: Team, inputs: dict[str, Tensor], vocabulary: int) -> Any:
    if not isinstance(network := team.network, Perceptron):  # a user's model
        flags = (
            (inputs["codes"][:, :, None] == torch.arange(vocabulary)).float().sum(1)
            if vocabulary
            else inputs["flags"][:, :0]
        )
        return torch.cat([inputs["amounts"], inputs["flags"], flags], 1)
    flags = (
        torch.cat([inputs["flags"], inputs["value_flags"]], 1)
        if network.value_flags
        else inputs["flags"]
    )
    parts = inputs["ranks" if network.waves else "amounts"], flags, inputs["codes"]
    return Rows(*(each.expand(team.temperatures.shape[0], -1, -1) for each in parts))
