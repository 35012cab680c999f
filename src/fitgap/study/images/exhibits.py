"""The images that a report shows."""

import numpy as np

from fitgap.attribution.intervals import Values
from fitgap.augment.variants import side_by_side
from fitgap.data.dataset import Dataset
from fitgap.data.images.inputs import Pictures
from fitgap.pictures.sheet import Bytes
from fitgap.scores.metrics import LOG_LOSS
from fitgap.seeding import stream
from fitgap.study.records import Mistake

_SHOWN, _MISTAKES = 5, 12
_MOST_PIXELS = 112


def variants(
    data: Dataset[Pictures], families: tuple[str, ...], strength: float, seed: int
) -> Bytes:
    """(images, 1 + variants, side, side, channels): a training image, then what becomes of it."""
    shuffled = stream(seed, "exhibits").permutation(len(data.train.labels))
    _, firsts = np.unique(data.train.labels[shuffled], return_index=True)
    rows = shuffled[[*np.sort(firsts), *np.setdiff1d(np.arange(_SHOWN), firsts)][:_SHOWN]]
    size = min(data.encoder.size, _MOST_PIXELS)
    return side_by_side(data.train.inputs.take(rows).pixels, size, families, strength, seed)


def mistakes(data: Dataset[Pictures], predictions: Values) -> tuple[Mistake, ...]:
    """The wrongly classed test images whose own class was thought least likely."""
    test, classes, guesses = data.test, data.target.classes, predictions.argmax(axis=1)
    worst = np.argsort(-LOG_LOSS.costs(predictions, test.labels), kind="stable")
    rows = worst[guesses[worst] != test.labels[worst]][:_MISTAKES]
    size = min(data.encoder.size, _MOST_PIXELS)
    pictures = side_by_side(test.inputs.take(rows).pixels, size, (), 0, 0, variants=0)[:, 0]
    return tuple(
        Mistake(
            test.places[row],
            classes[int(test.labels[row])],
            classes[guesses[row]],
            float(predictions[row].max()),
            picture,
        )
        for row, picture in zip(rows, pictures, strict=True)
    )
