"""What a study of images does before the search, and after it."""

from dataclasses import replace

import numpy as np

from fitgap.attribution.intervals import Values
from fitgap.data.dataset import Dataset
from fitgap.data.images.inputs import PLAIN, Pictures
from fitgap.seeding import stream
from fitgap.study.blending import best_share, blended_model
from fitgap.study.images import exhibits
from fitgap.study.images.families import with_suited_families
from fitgap.study.plan import ImagePlan, Plan
from fitgap.study.records import BackboneUse, Family, ImageStudy
from fitgap.study.trials import Trial, Trials
from fitgap.training import chunks
from fitgap.training.ensemble import Ensemble
from fitgap.training.networks.base import altered
from fitgap.training.networks.head import Head
from fitgap.training.networks.tuned import Tuned
from fitgap.training.networks.views import views_to_average


class ImageSteps:
    def __init__(self, data: Dataset[Pictures], plan: ImagePlan, trials: Trials) -> None:
        self._data, self._plan, self._trials = data, plan, trials
        self._families: tuple[Family, ...] = ()
        self._final_steps = 0
        self.trainings = 0  # besides those of `trials`

    def begin(self, plan: Plan) -> Plan:
        """The plan, left with the families of augmentation that suit the images."""
        (network,), inputs = plan.networks, self._data.train.inputs
        folds = self._data.folds.search[: self._plan.audition_folds]
        varied = np.arange(len(inputs))
        if self._plan.backbone:
            varied = stream(self._trials.setting.seed, "varied rows").permutation(varied)
            # Validation rows first, since the families are judged on them.
            validates = np.isin(varied, np.concatenate([fold.val for fold in folds]))
            varied = varied[np.argsort(~validates, kind="stable")][: self._plan.varied_rows]
            self._embed(inputs, (PLAIN,))
            self._embed(inputs.take(varied), network.families)
        if self._plan.preset or not network.families:
            self._families = tuple(Family(name, "in the preset") for name in network.families)
            return plan
        schedule = self._plan.audition
        plan, self._families = with_suited_families(self._trials, plan, schedule, folds, varied)
        return plan

    def finish(self, winner: Trial) -> dict[str, Ensemble | None]:
        """Each better model in turn, by the name of its line; None where a step was not taken."""
        models: dict[str, Ensemble | None]
        last = Ensemble.of(self._trials.setting.objective, winner.team)
        if self._plan.backbone:
            blend = blended_model(winner, self._trials, self._data)
            models = {
                "other_recipes": blend,
                "fine_tuning": self._fine_tuned(winner, blend or last),
            }
        elif self._plan.finalist:
            models = {"longer_training": self._longer(winner)}
        else:
            models = {"other_recipes": blended_model(winner, self._trials, self._data)}
        *_, last = last, *filter(None, models.values())

        families, lead = winner.candidate.network.families, type(last.teams[0].network)
        if lead is Head:
            families = tuple(name for name in families if name == "mirror")  # which is embedded
        elif lead is not Tuned and not winner.candidate.recipe.augmentation:
            families = ()
        views = views_to_average(families, self._plan.views)
        teams = tuple(
            replace(team, network=altered(team.network, views=views))
            if type(team.network) is lead
            else team
            for team in last.teams
        )
        if self._plan.backbone:
            self._embed(self._data.test.inputs, views if lead is Head else (PLAIN,))
        return models | {"averaged_views": replace(last, teams=teams) if views[1:] else None}

    def record(self, winner: Trial, model: Ensemble, predictions: Values) -> ImageStudy:
        backbone, encoder, final = self._plan.backbone, self._data.encoder, model.teams[0].network
        families, seed = winner.candidate.network.families, self._trials.setting.seed
        strength = 1 if backbone else winner.candidate.recipe.augmentation or 1
        use: BackboneUse = "frozen, as tuning did no better" if self.trainings else "frozen"
        use = "tuned" if isinstance(final, Tuned) else use
        return ImageStudy(
            size=encoder.size,
            channels=encoder.stored.channels,
            preset=self._plan.preset,
            families=self._families,
            backbone=backbone.architecture.name if backbone else None,
            backbone_use=use if backbone else None,
            final_steps=self._final_steps or winner.candidate.schedule.steps,
            views=final.views,
            mistakes=exhibits.mistakes(self._data, predictions),
            variants=exhibits.variants(self._data, families, strength, seed),
        )

    def _longer(self, winner: Trial) -> Ensemble | None:
        """Only augmentation makes more epochs worth their time."""
        recipe, candidate = winner.candidate.recipe, winner.candidate
        if recipe.augmentation and (finalist := self._plan.finalist):
            both = candidate.network, altered(finalist.network, families=candidate.network.families)
            network = max(both, key=lambda each: each.size(self._data.train.inputs).weights)
            candidate = replace(candidate.on(finalist.schedule), network=network)
        stage, folds = "Training for longer", self._data.folds
        if recipe.early_stopping:
            trial = self._trials.run(stage, [candidate], folds.final)[0].with_better_stopping()
            if trial.val_cost >= winner.val_cost:
                return None
            team = trial.team
        else:
            # It grows surer, so one member keeps validation rows to find a temperature on.
            team = self._trials.run(stage, [candidate], (folds.final[0], *folds.whole[1:]))[0].team
            team = replace(team, temperatures=team.temperatures[:1].repeat(len(folds.final)))
        self._final_steps = candidate.schedule.steps
        return Ensemble.of(self._trials.setting.objective, team)

    def _fine_tuned(self, winner: Trial, frozen: Ensemble) -> Ensemble | None:
        """The tuned networks first, then the frozen heads if they still add something."""
        finalist, backbone = self._plan.finalist, self._plan.backbone
        if not (finalist and backbone):
            return None
        network = altered(finalist.network, families=winner.candidate.network.families)
        candidate = replace(winner.candidate.on(finalist.schedule), network=network)
        # On features the strength was a chance; on pixels it is the presets' own.
        strength = dict(finalist.schedule.fixed).get("augmentation", float(bool(network.families)))
        recipe = replace(candidate.recipe, augmentation=strength)
        trials = self._trials.varied(start=backbone.arrays)
        folds = self._data.folds.final
        (trial,) = trials.run("Tuning the backbone", [candidate.using(recipe)], folds)
        trial, self.trainings = trial.with_better_stopping(), len(trials)
        if not (share := best_share(trial, winner, self._trials, self._data)):
            return None
        self._final_steps = candidate.schedule.steps
        if share == 1:
            return Ensemble.of(frozen.objective, trial.team)
        shares = share, *((1 - share) * each for each in frozen.shares)
        return Ensemble(frozen.objective, (trial.team, *frozen.teams), shares)

    def _embed(self, pictures: Pictures, views: tuple[str, ...]) -> None:
        assert self._plan.backbone
        meter = self._trials.meter
        each = chunks.forward_work(self._plan.backbone.architecture.products)
        meter.allow_for(each * len(pictures) * len(views))
        self._plan.backbone.embed(
            pictures,
            views,
            self._trials.setting.device,
            lambda images: meter.advance("Running the backbone", each * images),
            self._trials.setting.store,
            exact=pictures is self._data.test.inputs,  # as `predict` will
        )
