"""What the terminal and the page both say, as plain text."""

import math

from fitgap.remedies.recipe import REMEDIES
from fitgap.report import image_sentences
from fitgap.study.goal import ERROR, LOSS
from fitgap.study.records import Measure, Study
from fitgap.training.networks.convolutional import ConvNet
from fitgap.training.networks.own.network import Own
from fitgap.training.networks.perceptron import Perceptron
from fitgap.wording import counted, joined, listed

_VERDICTS = {
    "overfitting": "Left alone, the network overfits.",
    "wide_gap": "Left alone, the network fits its training rows far better than new ones.",
    "good_fit": "The network hardly overfits, even when left alone.",
    "still_improving": "Left alone, the network was still improving when training ended.",
    "underfitting": "The network underfits: it learns little even from its training rows.",
    "diverged": "Left alone, the network diverges.",
    "no_validation": "There were no validation scores to judge the network by.",
    "unclear": "The curves do not show whether the network overfits.",
}


def label(key: str) -> str:
    return key.replace("_", " ")


def headline(study: Study) -> str:
    """The key of the metric that leads. On imbalanced classes it is never the error rate."""
    return LOSS if study.metric == ERROR and study.fair_metric else study.metric


def shown_metrics(study: Study) -> dict[str, Measure]:
    """The headline, and one more. Regression has one score under both usual keys."""
    first, usual = headline(study), study.fair_metric or (ERROR if study.target.classes else LOSS)
    return {key: study.metrics[key] for key in (first, usual if first == LOSS else LOSS)}


def amount(study: Study, key: str, value: float, sign: str = "") -> str:
    """A score or a gain, with the same decimals as every other of its kind."""
    if (metric := study.metrics[key]).is_rate:
        return f"{value:{sign}z.1%}"
    size = 0.5 if metric.rises else abs(study.final.test[key])
    if not 1e-5 < size < 1e12:
        return f"{value:{sign}z.2e}"
    decimals = max(0, 2 - math.floor(math.log10(size))) + (1 <= size < 100)
    return f"{value:{sign}z,.{min(decimals, 4) if study.target.classes else decimals}f}"


def task(study: Study) -> str:
    target = study.target
    if study.images:
        return f"{study.data}: images in {len(target.classes)} classes"
    kind = f"{len(target.classes)} classes" if target.classes else "regression"
    return f"{study.data}: predicting {target.name!r} ({kind}: {target.reason})"


def unit(study: Study) -> str:
    return "images" if study.images else "rows"


def linear(study: Study) -> str:
    return "Linear, on pixels" if study.images else "Linear model"


def rows(study: Study) -> str:
    read = counted(len(study.features), "feature")
    if isinstance(study.network, Own) and not study.features:
        read = f"Inputs of shape {study.network.shape}"
    if images := study.images:
        read = (
            f"{images.size} by {images.size} pixels, {'colour' if images.channels > 1 else 'grey'}"
        )
    picked = f"; the time limit picked --effort {study.plan.effort}" * bool(study.plan.time_limit)
    return (
        f"{read}, {study.rows['train']:,} training {unit(study)}, "
        f"{study.rows['test']:,} test {unit(study)} ({study.split}){picked}"
    )


def network(study: Study) -> str:
    built = study.network
    if isinstance(built, Perceptron):
        waves = f"; each number also enters as {built.waves} learned waves" if built.waves else ""
        gates = ", the first with gates" * built.gated
        return f"Hidden layers of {listed(built.hidden)} units{gates}{waves}"
    if isinstance(built, Own):
        return (
            f"Your own model, {built.factory}, of {built.counts.weights:,} weights{_dropout(built)}"
        )
    if isinstance(built, ConvNet):
        return f"Convolutional, from scratch, with stages of {listed(built.widths)} channels"
    assert study.images
    return f"A linear head on {study.images.backbone}; the backbone was {study.images.backbone_use}"


def _dropout(built: Own) -> str:
    if built.added_dropout:
        return f"; dropout was tried before its layers {listed(built.added_dropout, 4)}"
    return "" if built.own_dropout is None else "; its dropout is off in the baseline"


def verdict(study: Study) -> str:
    return _VERDICTS[study.diagnosis.verdict].replace("rows", unit(study))


def outcome(study: Study) -> str:
    key = headline(study)
    metric, lines = study.metrics[key], study.attribution[key]
    before, after = study.baseline.test[key], study.final.test[key]
    better = "rose" if metric.rises and after > before else "fell" if after < before else "went"
    ends = f"from {amount(study, key, before)} to {amount(study, key, after)}"
    change = f"Test {metric.name} {better} {ends}"
    if key == LOSS and (softened := lines["calibration"].gain) > (before - after) / 2 > 0:
        change += (
            f", mostly by calibration (which alone gives {amount(study, key, before - softened)})"
        )
    helped = [remedy for remedy in REMEDIES if lines[remedy].reading == "helped"]
    if not helped:
        averaged = lines["ensembling"].reading == "helped"
        averaging = ", but averaging several networks did" if averaged else ""
        return f"{change}. No remedy is shown to have helped{averaging}."
    best = max(helped, key=lambda remedy: lines[remedy].gain)
    rivals = (lines[other].gain for other in REMEDIES if other != best)
    if max(rivals) < lines[best].interval[0]:
        return f"{change}. Of the remedies, {label(best)} did the most."
    return f"{change}. Of the remedies, {joined([label(each) for each in helped])} clearly helped."


def treatment(study: Study) -> str:
    recipe = study.recipe
    measure = "mixup" if not study.images else "chance" if study.images.backbone else "strength"
    if study.network.families and not study.images:
        measure = f"{joined([*map(image_sentences.family, study.network.families)])}, at"
    words = {
        "dropout": f"dropout {recipe.dropout:g}",
        "weight_decay": f"weight decay {recipe.weight_decay:g}",
        "early_stopping": "early stopping",
        "augmentation": f"augmentation ({measure} {recipe.augmentation:g})",
    }
    chosen = joined([words[remedy] for remedy in recipe.remedies]) or "no remedy"
    by = "" if study.metric == LOSS else f", by {study.metrics[study.metric].name},"
    how = "Within your settings, the" if study.schedule.fixed else "The"
    log = ", on the logarithm of the target" * (study.target.offset is not None)
    return (
        f"{how} search{by} chose {chosen}{log}. The final model averages {study.members} networks."
    )


def next_step(study: Study) -> str:
    key = headline(study)

    def cost(scores: dict[str, float]) -> float:
        return 1 - scores[key] if study.metrics[key].rises else scores[key]

    final, constant, linear = map(cost, (study.final.test, *study.references.values()))
    if any(finding.severity == "fault" for finding in study.findings):
        return "Deal with the faults among the findings before you trust these scores."
    if study.images:
        return image_sentences.next_step(study, final > 0.97 * constant)
    if final > 0.97 * constant:
        return (
            "The model does not clearly beat a constant guess: it found little in these columns "
            "that holds for the test rows. Look for better ones."
        )
    if final > 1.02 * cost(study.baseline.test):
        return (
            "What won on validation rows lost on the test rows, so one of them is too small or "
            "they differ. Add rows, or compare with another --seed."
        )
    fair = study.fair_metric
    ranks_better = fair and study.final.test[fair] > 1.1 * study.references["linear"][fair]
    if final > 0.99 * linear and not ranks_better:
        return (
            "A linear model does about as well and is simpler. For a network to pull ahead, "
            "add rows or more telling columns."
        )
    if cost(study.final.train) < 0.8 * final:
        return (
            "The model still does much better on its training rows, so more rows are the "
            "likeliest way to improve it."
        )
    return (
        "Little gap is left, so more regularisation will not buy much. Add more telling columns, "
        "or train longer with --effort thorough."
    )
