"""Turn the events of a training into its record. A fault of its own never reaches the script."""

import os
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from threading import get_ident
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.compiler import is_compiling
from torch.utils.data import DataLoader

from fitgap.auditing.data import fingerprints
from fitgap.auditing.data.probing import Pair
from fitgap.auditing.watching.loaders import Loader, Reading
from fitgap.auditing.watching.passes import Model, Pass, mode_dependence
from fitgap.auditing.watching.places import Site, here, side_by_name, users_frames
from fitgap.auditing.watching.timeline import Run
from fitgap.auditing.watching.tracing import Tracer
from fitgap.remedies.flow import is_dropout
from fitgap.remedies.modules import tensors_in

_DEEP_PASSES, _SAMPLED_ROUNDS, _COMPARED_BATCHES, _SAMPLE = 2, 4, 12, 32
_LAG = 2  # steps until it is known whether a pass was learnt from
_MOST_RUNS, _MOST_WAITING, _MOST_KEPT = 3, 20_000, 500
_STOCK = nn.TransformerEncoder, nn.TransformerEncoderLayer, nn.MultiheadAttention
_BY_MODE = (
    nn.modules.dropout._DropoutNd,
    nn.modules.batchnorm._BatchNorm,
    nn.MultiheadAttention,
    nn.RNNBase,
)


class Save(NamedTuple):
    site: Site
    path: str
    step: int
    weights: frozenset[int]


@dataclass
class Optimiser:
    optimiser: torch.optim.Optimizer
    where: Site
    rates: list[float]  # the highest that each group has had


class Watcher:
    """`on_step` hears the count of steps and whether a round of scoring has just been sorted."""

    def __init__(
        self,
        on_step: Callable[[int, bool], None] = lambda *_: None,
        on_write: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.runs, self.tracer, self.steps = [Run()], Tracer(), 0
        self.optimisers: dict[int, Optimiser] = {}
        self.loaders: dict[object, Loader] = {}
        self.saves: deque[Save] = deque(maxlen=_MOST_KEPT)
        self.called: set[int] = set()
        self.made_at: dict[int, Site] = {}
        self.batch_transforms: dict[str, Site] = {}
        self.alterations: list[tuple[Pair, Pass]] = []  # from a loader's batch to a model's input
        self.trouble: str | None = None
        self._on_step, self._on_write = on_step, on_write
        self._thread, self._process = get_ident(), os.getpid()
        self.models: dict[int, Model] = {}
        self._readings: WeakKeyDictionary[Any, Reading] = WeakKeyDictionary()
        self._waiting: deque[Pass] = deque()
        self._visits: Counter[Site] = Counter()
        self._sampled: dict[tuple[Site, object], tuple[int, int]] = {}
        self._pass: Pass | None = None
        self._reading: Reading | None = None
        self._fetched: NDArray[Any] | None = None
        self._passed_since_fetch = self._passed_since_step = self._busy = False
        self._paused_by: nn.Module | None = None

    def guarded(self, listener: Callable[..., object]) -> Callable[..., None]:
        return partial(self._safely, listener)

    def finish(self) -> None:
        self._sort(self.steps + 1)

    # Modules. These two run for every layer, so they do little.

    def entered(self, module: nn.Module, args: tuple[Any, ...]) -> None:
        if is_compiling() or self._busy or get_ident() != self._thread:
            return
        if self._pass is None:
            self._safely(self._begin, module, args)
        if (now := self._pass) is None:
            return
        if isinstance(module, _BY_MODE) and (kind := mode_dependence(module)):
            (now.on if module.training else now.off).add(kind)
            self.called.add(id(module))
        if self.tracer.deep:
            self._safely(self._descend, module, args)

    def left(self, module: nn.Module, args: Any, *rest: Any) -> None:
        if (
            is_compiling()
            or (now := self._pass) is None
            or self._busy
            or get_ident() != self._thread
        ):
            return
        if self.tracer.inside and self.tracer.inside[-1] is module:
            self.tracer.inside.pop()
            if module is self._paused_by:
                self._paused_by = None
                self.tracer.resume()
        if module is now.model.module:
            self._pass = None
            if len(rest) == 2:  # else it raised
                self._safely(self._end, now, args, *rest)

    def declared(self, _: nn.Module, __: str, module: nn.Module | None) -> None:
        if module is not None and is_dropout(module):
            self.made(module)

    def made(self, thing: object, *_: object) -> None:
        if len(self.made_at) < 10 * _MOST_KEPT and not getattr(thing, "param_groups", None):
            self.made_at[id(thing)] = here()

    # Optimisers, loaders and files.

    def stepping(self, optimiser: torch.optim.Optimizer, *_: object) -> None:
        self.tracer.stop()
        if (known := self.optimisers.get(id(optimiser))) is None:
            if len(self.optimisers) >= 4 * _MOST_RUNS:
                return
            where = self.made_at.get(id(optimiser)) or here()
            known = self.optimisers[id(optimiser)] = Optimiser(optimiser, where, [])
            self._begin_run_if_due()
        rates = [float(group.get("lr") or 0) for group in optimiser.param_groups]
        known.rates = [*map(max, rates, known.rates), *rates[len(known.rates) :]]

    def iterating(self, original: Callable[..., Any], loader: DataLoader[Any]) -> Any:
        found: list[Reading] = []
        self._safely(lambda: found.append(self._reading_of(loader)))
        iterator = original(loader)
        self._readings.update((iterator, reading) for reading in found)
        return iterator

    def fetching(self, original: Callable[..., Any], iterator: Any) -> Any:
        if self._busy or get_ident() != self._thread:
            return original(iterator)
        self.tracer.stop()
        self._busy = True  # the modules that a dataset calls are no model
        try:
            batch = original(iterator)
        except StopIteration:
            self._reading = None if self._passed_since_fetch else self._reading
            raise
        finally:
            self._busy = False
        self._reading, self._passed_since_fetch = self._readings.get(iterator), False
        if len(self.alterations) < _COMPARED_BATCHES and self.steps < 4 * _COMPARED_BATCHES:
            self._safely(self._keep_batch, batch)
        return batch

    def saving(self, what: str, to: str, original: Callable[..., Any], *a: Any, **k: Any) -> Any:
        given = dict(zip((what, to), a, strict=False)) | k
        if isinstance(path := given.get(to), str | os.PathLike):
            self._on_write(os.fspath(path))
        self._safely(self._note_save, given.get(what), path)
        return original(*a, **k)

    def _safely(self, listener: Callable[..., object], *args: Any) -> None:
        if self._busy or get_ident() != self._thread or len(self.runs) > _MOST_RUNS:
            return
        self._busy = True
        try:
            with torch._C.DisableTorchFunction():
                listener(*args)
        except Exception as error:
            self.trouble = self.trouble or f"{type(error).__name__}: {error}"
        finally:
            self._busy = False

    def _begin(self, module: nn.Module, args: tuple[Any, ...]) -> None:
        if (model := self.models.get(id(module))) is None:
            self._note_transform(module, args)
            if not (
                is_dropout(module)
                or (
                    (module._parameters or module._modules)
                    and next(module.parameters(), None) is not None
                )
            ):
                return
            owners = (frame.f_locals.get("self") for frame in users_frames())
            *_, whole = module, *(each for each in owners if isinstance(each, nn.Module))
            model = Model.of(module, whole)
            if len(self.models) < _MOST_KEPT:
                self.models[id(module)] = model
        if torch._C._current_graph_task_id() != -1 or os.getpid() != self._process:
            return  # a checkpointed part, run again for the backward pass; or a child process
        site = here()
        self._pass = now = Pass(model, site, self.steps, self._reading, module.training)
        self._visits[site] += 1
        if self._visits[site] <= _DEEP_PASSES and not model.compiled:
            self.tracer.follow(now, deep=True)
        elif self.tracer.active:
            self.tracer.stop()

    def _descend(self, module: nn.Module, args: tuple[Any, ...]) -> None:
        self.tracer.inside.append(module)
        self.called.add(id(module))
        self._note_transform(module, args)
        # Under a mode these take a slower path, whose results differ a little.
        if isinstance(module, _STOCK) and not module.training and self._paused_by is None:
            self._paused_by = module
            self.tracer.returned(args)
            self.tracer.pause()

    def _end(self, now: Pass, args: Any, kwargs: Any, outputs: Any) -> None:
        model, deep = now.model, self.tracer.deep
        self.tracer.inside.clear()
        if deep:
            self.tracer.returned(outputs)
            if model.marker is None:  # a lazy model has its weights only now
                vars(model).update(vars(Model.of(model.module, model.whole)))
        if model.compiled:
            for each in model.module.modules():
                if kind := mode_dependence(each):
                    (now.on if each.training else now.off).add(kind)
        is_usual = (
            len(args) == 1
            and type(args[0]) is Tensor
            and args[0].ndim > 1
            and not args[0].is_sparse
        )
        rows = args[0] if is_usual else fingerprints.main_input((*args, kwargs))
        if rows is not None and rows.numel():
            self._note_input(now, rows, deep)
        for tensor in tensors_in(outputs):
            if tensor.grad_fn is not None:
                tensor.grad_fn.register_prehook(partial(self._learnt, now))
        if not torch.is_grad_enabled():
            own = outputs.get("loss") if isinstance(outputs, dict) else None
            now.loss = float(own.mean()) if isinstance(own, Tensor) else None
            self.tracer.follow(now, deep)
        self._waiting.append(now)
        self._passed_since_fetch = self._passed_since_step = True
        begun = self._sort(self.steps - _LAG + (len(self._waiting) > _MOST_WAITING) * (_LAG + 1))
        self._on_step(self.steps, begun)

    def _note_input(self, now: Pass, rows: Tensor, deep: bool) -> None:
        numbers = fingerprints.as_numbers(rows)
        now.rows, now.derived = (
            fingerprints.row_prints(numbers),
            rows.requires_grad and not rows.is_leaf,
        )
        if deep:
            now.side = side_by_name(rows, rows if rows._base is None else rows._base)
        if self._fetched is not None and now.model.marker is not None and torch.is_grad_enabled():
            self.alterations.append(((self._fetched, numbers[:_SAMPLE].copy()), now))
            self._fetched = None
        key = now.site, now.reading and now.reading.loader
        last_step, rounds = self._sampled.get(key, (-1, 0))
        if last_step != now.step and (rounds < _SAMPLED_ROUNDS or not torch.is_grad_enabled()):
            self._sampled[key] = now.step, rounds + 1
            now.sample = numbers[:_SAMPLE].copy() if rounds < _SAMPLED_ROUNDS else None
            now.weights = (
                0 if now.model.marker is None else fingerprints.weight_print(now.model.marker)
            )

    def _learnt(self, which: Pass, _: object) -> None:
        which.learnt = True
        if self._passed_since_step:
            self.steps += 1
            self._passed_since_step, self._reading = False, None

    def _sort(self, before: int) -> bool:
        ready = []
        while self._waiting and self._waiting[0].step < before:
            ready.append(self._waiting.popleft())
        return any([self.runs[-1].add(list(each)) for _, each in groupby(ready, lambda p: p.step)])  # noqa: C419

    def _begin_run_if_due(self) -> None:
        """A new optimiser well into a training starts another, as for the next fold."""
        if self.steps - self.runs[-1].first_step > 4 or any(
            s.rounds[-1].step for s in self.runs[-1].sources.values()
        ):
            newest = [each for each in self._waiting if each.step == self.steps - 1]
            for each in newest:
                self._waiting.remove(each)
            self._sort(self.steps)
            self.runs[-1].add([each for each in newest if not each.learnt])
            self.runs.append(Run(first_step=self.steps - 1))
            self._waiting.extendleft(reversed([each for each in newest if each.learnt]))

    def _reading_of(self, loader: DataLoader[Any]) -> Reading:
        self.tracer.stop()
        key = id(loader.dataset), id(getattr(loader.sampler, "indices", None)), loader.num_workers
        known = self.loaders.get(key) or Loader.of(loader, self.made_at.get(id(loader)))
        if len(self.loaders) < _MOST_KEPT // 20:
            self.loaders[key] = known
        else:
            known.epochs += _MOST_KEPT  # past probing
        return known.begin(loader)

    def _keep_batch(self, batch: Any) -> None:
        rows = fingerprints.main_input(batch)
        self._fetched = (
            None
            if rows is None or not len(rows)
            else fingerprints.as_numbers(rows[:_SAMPLE]).copy()
        )

    def _note_transform(self, module: nn.Module, args: tuple[Any, ...]) -> None:
        kind = type(module)
        if kind.__module__.startswith("torchvision.transforms") and args:
            draws = kind.__name__.startswith(
                ("Rand", "ColorJitter", "AutoAug", "Trivial", "AugMix")
            )
            if draws and getattr(args[0], "ndim", 0) == 4 and len(args[0]) > 1:
                self.batch_transforms.setdefault(kind.__name__, here())

    def _note_save(self, saved: Any, path: Any) -> None:
        self.tracer.stop()
        parts = saved.values() if isinstance(saved, dict) else [saved]
        states = [each.state_dict() if isinstance(each, nn.Module) else each for each in parts]
        weights = frozenset(
            map(
                fingerprints.weight_print,
                (t for t in tensors_in(states) if t.ndim > 1 and t.layout == torch.strided),
            )
        )
        name = os.fspath(path) if isinstance(path, str | os.PathLike) else getattr(path, "name", "")
        self.saves.append(Save(here(), str(name), self.steps, weights))
