"""Turn the calls of modules and optimisers into the record of a training."""

import os
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from threading import get_ident
from typing import Any

import torch
from torch import Tensor, nn
from torch.compiler import is_compiling

from fitgap.auditing.data import fingerprints
from fitgap.auditing.watching.feeds import Feeds
from fitgap.auditing.watching.layers import LayerHooks
from fitgap.auditing.watching.passes import BY_MODE, SAMPLE, Model, Pass
from fitgap.auditing.watching.places import Site, here, side_by_name, users_frames
from fitgap.auditing.watching.saves import Save
from fitgap.auditing.watching.shield import Shield
from fitgap.auditing.watching.timeline import Run
from fitgap.auditing.watching.tracing import Tracer
from fitgap.remedies.flow import is_dropout
from fitgap.remedies.modules import tensors_in

_DEEP_PASSES, _WHOLE_PASSES, _SAMPLED_ROUNDS = 2, 15, 4
_LAG = 2  # steps until it is known whether a pass was learnt from
_MOST_RUNS, _MOST_WAITING, _MOST_KEPT = 3, 20_000, 500


@dataclass
class Optimiser:
    optimiser: torch.optim.Optimizer
    where: Site
    rates: list[float]  # the highest that each group has had
    owns: dict[Model, bool] = field(default_factory=dict)


def rates_of(optimiser: torch.optim.Optimizer) -> list[float]:
    return [float(group.get("lr") or 0) for group in optimiser.param_groups]


class Watcher:
    """A step is a backward pass. `on_pass` hears whether a new round has just been sorted."""

    def __init__(
        self,
        on_pass: Callable[[bool], None] = lambda _: None,
        on_write: Callable[[Any], None] = lambda _: None,
    ) -> None:
        self.runs, self.steps, self.tracer, self.shield = [Run()], 0, Tracer(), Shield()
        self.models: dict[int, Model] = {}
        self.optimisers: dict[int, Optimiser] = {}
        self.saves: deque[Save] = deque(maxlen=_MOST_KEPT)
        self.called: set[int] = set()
        self.made_at: dict[int, Site] = {}
        self.feeds = Feeds(self.shield, self.made_at, self.tracer.stop)
        self.layers = LayerHooks(self.entered, self.left)
        self._on_pass, self._on_write, self._process = on_pass, on_write, os.getpid()
        self._waiting: deque[Pass] = deque()
        self._visits: Counter[object] = Counter()
        self._sampled: dict[object, tuple[int, int]] = {}
        self._pass: Pass | None = None
        self._updates, self._passed_since_step = 0, False

    def finish(self, ended: bool) -> None:
        if not ended:  # the last passes may never have got to their backward pass
            self._waiting = deque(
                each for each in self._waiting if each.learnt or not each.may_learn
            )
        self._sort(self.steps + 1)

    def entered(self, module: nn.Module, args: tuple[Any, ...]) -> None:
        """This and `left` run for every layer, so they do little."""
        if is_compiling() or self.shield.busy or get_ident() != self.shield.thread:
            return
        if self._pass is None and len(self.runs) <= _MOST_RUNS:
            self._pass = self.shield(self._begin, module, args)
        if (now := self._pass) is None:
            return
        if isinstance(module, BY_MODE):
            now.note_mode(module)
            now.model.by_mode[module] = None
            self.called.add(id(module))
        if self.tracer.deep:
            self.called.add(id(module))
            self.feeds.note_transform(module, args)
            self.tracer.descend(module, args)

    def left(self, module: nn.Module, args: Any, *rest: Any) -> None:
        if is_compiling() or (now := self._pass) is None:
            return
        if self.tracer.inside:
            self.tracer.ascend(module)
        if module is now.model.module and get_ident() == self.shield.thread:
            self._pass = None
            if len(rest) == 2 and rest[1] is not None:  # else it raised
                self.shield(self._end, now, args, *rest)

    def declared(self, _: nn.Module, __: str, module: nn.Module | None) -> None:
        if module is not None and is_dropout(module):
            self.made(module)

    def made(self, thing: object, *_: object) -> None:
        if len(self.made_at) < 10 * _MOST_KEPT and not getattr(thing, "param_groups", None):
            self.made_at[id(thing)] = here()

    def stepping(self, optimiser: torch.optim.Optimizer, *_: object) -> None:
        self.tracer.stop()
        self._updates += 1
        if (known := self.optimisers.get(id(optimiser))) is None:
            if len(self.optimisers) >= 4 * _MOST_RUNS:
                return
            where = self.made_at.get(id(optimiser)) or here()
            known = self.optimisers[id(optimiser)] = Optimiser(optimiser, where, [])
            self._begin_run_if_due()
        for model in self.models.values():
            if model not in known.owns:
                own = {id(each) for group in optimiser.param_groups for each in group["params"]}
                known.owns[model] = any(id(each) in own for each in model.module.parameters())
            model.updated = self._updates if known.owns[model] else model.updated
        rates = rates_of(optimiser)
        known.rates = [*map(max, rates, known.rates), *rates[len(known.rates) :]]

    def saving(self, saved: Any, path: Any) -> None:
        """If what is `saved` cannot be seen, it is taken to be the models as they are."""
        self.tracer.stop()
        if isinstance(path, str | os.PathLike):
            self._on_write(path)
        saved = [model.marker for model in self.models.values()] if saved is None else saved
        self.saves.extend(filter(None, [self.shield(Save.of, saved, path)]))

    def _begin(self, module: nn.Module, args: tuple[Any, ...]) -> Pass | None:
        if (model := self.models.get(id(module))) is None:
            self.feeds.note_transform(module, args)
            has_parts = module._parameters or module._modules
            if not (
                is_dropout(module) or (has_parts and next(module.parameters(), None) is not None)
            ):
                return None
            owners = (frame.f_locals.get("self") for frame in users_frames())
            *_, whole = module, *(each for each in owners if isinstance(each, nn.Module))
            model = Model.of(module, whole)
            if len(self.models) < _MOST_KEPT:
                self.models[id(module)] = model
        if torch._C._current_graph_task_id() != -1 or os.getpid() != self._process:
            return None  # a checkpointed part, run again for the backward pass; or a child process
        update = self._updates if self.optimisers else self.steps
        now = Pass(model, here(), self.steps, update, self.feeds.reading, module.training)
        self._visits[visit := (now.site, module.training, torch.is_grad_enabled())] += 1
        if self._visits[visit] <= _DEEP_PASSES and not model.compiled:
            self.tracer.follow(now, deep=True)
        elif self.tracer.active:
            self.tracer.stop()
        # Now and then a pass is still watched whole, in case the model has branches.
        if (
            (visits := self._visits[visit]) > _WHOLE_PASSES
            and visits % _WHOLE_PASSES
            and not model.compiled
        ):
            for each in model.by_mode:
                now.note_mode(each)
            self.layers.only_after(module)
        return now

    def _end(self, now: Pass, args: Any, kwargs: Any, outputs: Any) -> None:
        model, deep, learns = now.model, self.tracer.deep, torch.is_grad_enabled()
        if deep:
            self.tracer.returned(outputs)
            if model.marker is None:  # a lazy model has its weights only now
                vars(model).update(vars(Model.of(model.module, model.whole)))
        for each in model.module.modules() if model.compiled else ():
            now.note_mode(each)
        is_usual = len(args) == 1 and type(args[0]) is Tensor and args[0].ndim > 1
        rows = (
            args[0]
            if is_usual and not args[0].is_sparse
            else fingerprints.main_input((*args, kwargs))
        )
        numbers = None
        if rows is not None and rows.numel():
            numbers = self._note_input(now, rows, deep)
            # An attack or a saliency map takes a gradient, but does not learn.
            learns &= now.training or not (rows.requires_grad and rows.is_leaf)
        now.may_learn = learns
        self.feeds.fed(now, numbers if learns and model.marker is not None else None)
        for tensor in tensors_in(outputs) if learns else ():
            if tensor.grad_fn is not None:
                tensor.grad_fn.register_prehook(partial(self._learnt, now))
        if not torch.is_grad_enabled():
            own = outputs.get("loss") if isinstance(outputs, dict) else None
            now.loss = float(own.mean()) if isinstance(own, Tensor) else None
            self.tracer.follow(now, deep)
        self._waiting.append(now)
        self._passed_since_step = True
        is_crowded = len(self._waiting) > _MOST_WAITING
        self._on_pass(self._sort(self.steps + 1 if is_crowded else self.steps - _LAG))

    def _note_input(self, now: Pass, rows: Tensor, deep: bool) -> Any:
        numbers = fingerprints.as_numbers(rows)
        now.rows = fingerprints.row_prints(numbers)
        now.derived = rows.requires_grad and not rows.is_leaf
        if deep:
            now.side = side_by_name(rows, rows if rows._base is None else rows._base)
        key = now.site, now.training, now.reading and now.reading.loader.side
        last, rounds = self._sampled.get(key, (-1, 0))
        if last != now.step and (rounds < _SAMPLED_ROUNDS or not torch.is_grad_enabled()):
            self._sampled[key] = now.step, rounds + 1
            now.sample = numbers[:SAMPLE].copy() if rounds < _SAMPLED_ROUNDS else None
            if now.model.marker is not None:
                now.weights = fingerprints.weight_print(now.model.marker)
        return numbers

    def _learnt(self, which: Pass, _: object) -> None:
        which.learnt = True
        if self._passed_since_step:
            self.steps += 1
            self._passed_since_step, self.feeds.reading = False, None

    def _sort(self, before: int) -> bool:
        ready = []
        while self._waiting and self._waiting[0].step < before:
            each = self._waiting.popleft()
            # Saliency maps and calibration take gradients in eval mode, but change no weight.
            is_idle = each.learnt and not each.training and each.model.updated <= each.update
            if not (is_idle and self.optimisers and each.model.marker is not None):
                ready.append(each)
        begun = [self.runs[-1].add(list(each)) for _, each in groupby(ready, lambda p: p.step)]
        return any(begun)

    def _begin_run_if_due(self) -> None:
        """A new optimiser well into a training starts another, as for the next fold."""
        if self._updates > 3 and len(self.optimisers) > 1:
            newest = [each for each in self._waiting if each.learnt and each.step == self.steps - 1]
            self._waiting = deque(each for each in self._waiting if each not in newest)
            self._sort(self.steps + 1)
            self.runs.append(Run(first_step=self.steps - 1))
            self._waiting.extend(newest)
