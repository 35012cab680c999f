"""Choose, among a log's series, the training loss, the validation loss and the task's score."""

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from fitgap.curves.logs.names import ERRORS, LOSSES, SCORES, read_name, words_of
from fitgap.curves.logs.series import Framework, Log
from fitgap.errors import InputError
from fitgap.wording import listed

Names = tuple[str, ...]  # of series that are added up

_REPEAT = re.compile(r"(?:fold|run|seed|model|trial|split)\d*")
_CHOOSE = "Choose with --train NAME and --val NAME."


@dataclass(frozen=True)
class Picked:
    """`passed_over` were as good a choice as `val`. `assumed`: no name said which is `train`."""

    train: Names
    val: Names
    metric: str | None
    passed_over: Names = ()
    assumed: bool = False

    @property
    def comparable(self) -> bool:
        """The gap between a loss and a score's shortfall would mean nothing."""
        return len({read_name(key).measure in SCORES for key in (*self.train, *self.val)}) == 1


def pick(log: Log, name: str, train: str | None, val: str | None, metric: str | None) -> Picked:
    """The choice depends on the series alone, never on their order."""
    given = [_find(log, each, name) if each else () for each in (train, val, metric)]
    measures = sorted(key for key in log.series if read_name(key).measure)
    if runs := {read_name(key).run for names in given for key in names}:
        measures = [key for key in measures if read_name(key).run in runs]
    elif not measures:
        found = f"It has {listed(sorted(log.series))}; if" if log.series else "If"
        raise InputError(
            f"{name} is not a training curve: it has no loss or accuracy values. {found} it is "
            "one, name its series with --train and --val."
        )
    elif len({read_name(key).run for key in measures}) > 1:
        raise InputError(f"{name} holds several runs: {listed(measures)}. {_CHOOSE}")
    validating = [key for key in measures if read_name(key).side in ("val", "test")]
    training = [key for key in measures if key not in validating and key not in given[1]]

    picked = given[1]
    passed_over: Names = ()
    if not picked:
        validating = [key for key in validating if key not in given[0]]
        picked, passed_over = _validation(log, validating, training)
    if not (picked or any(given)):
        _refuse_doubt(log, training, name)
    trained = given[0] or _training(log, training, picked)
    if assumed := bool(passed_over and not trained):
        trained, picked = _numbered_sets(log, (*picked, *passed_over), name)
        passed_over = ()
    return Picked(
        trained,
        picked,
        (*given[2], *_score(log, validating, training, trained, picked), None)[0],
        passed_over,
        assumed,
    )


def framework_of(log: Log, picked: Picked) -> Framework:
    """Which one names its series like this."""
    names = {words_of(key) for key in log.series}
    train, val = (" ".join(words_of("+".join(keys))) for keys in (picked.train, picked.val))
    clocked = (log.series[key] for key in picked.train)
    clues: dict[Framework, bool] = {
        "ultralytics": bool({("train", "box", "loss"), ("lr", "pg0")} & names),
        "transformers": any(words[-3:] == ("samples", "per", "second") for words in names),
        "keras": train in ("loss", "train epoch loss") and val.startswith("val"),
        "fastai": (train, val) == ("train loss", "valid loss"),
        "lightning": ("hp", "metric") in names
        or (val == "val loss" and any(s.epoch is not None and s.step is not None for s in clocked)),
    }
    return log.framework or next((name for name, found in clues.items() if found), "pytorch")


def _find(log: Log, wanted: str, name: str) -> Names:
    """A+B is the sum of two series."""
    if wanted in log.series:
        return (wanted,)
    if "+" in wanted:
        return tuple(key for part in wanted.split("+") for key in _find(log, part.strip(), name))
    if len(alike := [key for key in log.series if words_of(key) == words_of(wanted)]) == 1:
        return (alike[0],)
    near = difflib.get_close_matches(wanted, log.series, 1)
    hint = (
        f"Did you mean {near[0]!r}?" if near else f"It has {listed(sorted(log.series)) or 'none'}."
    )
    raise InputError(f"{name} has no series {wanted!r}. {hint}")


def _rank(log: Log, key: str) -> tuple[Any, ...]:
    name = read_name(key)
    place = (*LOSSES, *SCORES).index(name.measure or "loss")
    lone = len(log.series[key]) < 2
    return lone, name.measure in SCORES, name.side == "test", place, bool(name.part), name.per_batch


def _best(names: Sequence[str], rank: Callable[[str], Any]) -> list[str]:
    lowest = min(map(rank, names), default=None)
    return sorted((key for key in names if rank(key) == lowest), key=lambda key: (len(key), key))


def _validation(log: Log, names: Sequence[str], training: Sequence[str]) -> tuple[Names, Names]:
    """Parts of a loss that training also has are added up. Others are sets of validation rows."""
    best = _best(names, lambda key: _rank(log, key))
    parts, trained = ({read_name(key).part for key in keys} for keys in (best, training))
    repeats = any(_REPEAT.fullmatch(word) for part in parts for word in part)
    if (
        len(best) == len(parts) > 1
        and not repeats
        and parts <= trained
        and read_name(best[0]).measure == "loss"
    ):
        return tuple(key for key in log.series if key in best), ()
    best.sort(key=lambda key: -len(log.series[key]))
    return tuple(best[:1]), tuple(best[1:])


def _numbered_sets(log: Log, sets: Names, name: str) -> tuple[Names, Names]:
    """XGBoost calls every set validation. Of two, the one that ends lower was trained on."""
    if len(sets) != 2 or not all(re.match(r"valid(?:ation)?_[01]\W", key) for key in sets):
        raise InputError(f"{name} has only {listed(sets)}. {_CHOOSE}")
    rising = read_name(sets[0]).measure in SCORES
    train, val = sorted(sets, key=lambda key: log.series[key].values[-1], reverse=rising)
    return (train,), (val,)


def _training(log: Log, names: Sequence[str], val: Names) -> Names:
    def twin(of: str) -> list[str]:
        like = read_name(of)

        def rank(key: str) -> tuple[Any, ...]:
            own, (lone, is_score, _, place, _, per_batch) = read_name(key), _rank(log, key)
            unlike = own.part != like.part, bool(own.part)
            return (
                lone,
                own.measure != like.measure,
                is_score,
                place,
                unlike,
                per_batch,
                not own.side,
            )

        return _best(names, rank)[:1]

    return tuple(dict.fromkeys(key for each in val or ("loss",) for key in twin(each)))


def _score(
    log: Log, validating: Sequence[str], training: Sequence[str], trained: Names, picked: Names
) -> list[str]:
    # fastai and Ultralytics score only validation rows, and do not say so.
    unsided = (key for key in training if not read_name(key).side and key not in trained)
    implied = [key for key in unsided if picked == ("valid_loss",) or key.startswith("metrics/")]
    scores = [
        key
        for key in (*validating, *implied)
        if picked
        and key not in (*picked, *trained)
        and read_name(key).measure in (*SCORES, *ERRORS)
        if 2 * len(log.series[key]) >= len(log.series[picked[0]])
    ]
    part = read_name(picked[0]).part if len(picked) == 1 else ()

    def as_score(key: str) -> tuple[Any, ...]:
        own = read_name(key)
        place = (*SCORES, *ERRORS).index(str(own.measure))
        return (
            own.side == "test",
            own.part != part and own.measure != "map",
            place,
            len(own.part),
            own.per_batch,
        )

    return _best(scores, as_score)


def _refuse_doubt(log: Log, training: Sequence[str], name: str) -> None:
    """No name says validation, though there may be some."""
    best = _best(training, lambda key: _rank(log, key))
    if len(best) > 1 and not any(read_name(key).side for key in best):
        raise InputError(f"{name} does not say which is validation: {listed(best)}. {_CHOOSE}")
    clocked = any(s.epoch is not None or s.step is not None for s in log.series.values())
    plain = best[0].lower() == "loss" and len(log.series) <= len(training) + 1
    if not (clocked or plain or read_name(best[0]).side):
        raise InputError(
            f"{name} is not a training curve: it has {best[0]!r}, but no epoch, step or "
            "validation. If it is one, name its series with --train and --val."
        )
