"""Add dropout to a user's model, or set its rate, with no change to its checkpoints."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from numbers import Real
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.jit import is_scripting  # type: ignore[attr-defined]

from fitgap.errors import InputError
from fitgap.remedies.flow import Flow, follow, is_dropout
from fitgap.remedies.modules import is_compiled, main_output, unwrapped
from fitgap.wording import listed

Model = TypeVar("Model", bound=nn.Module)

_BEFORE, _AFTER = "dropout_before", "dropout_after"
_HOLDS_A_RATE = re.compile(r"(\w+_)?(p?drop(out)?|dropout_(p|prob|rate|ratio)|drop_(rate|p))")
_NAME_THEM = "Name the modules to drop after with after=[...]."


def add_dropout(
    model: Model, rate: float, example_input: Any = None, after: str | Iterable[str] | None = None
) -> Model:
    """Drop each hidden activation on its way into the next layer, so never the output. In place.

    Where a dropout module already follows an activation, its rate is set instead.

    Args:
        model: Its `state_dict` and its outputs in eval mode stay as they are.
        rate: The share of units dropped, not kept.
        example_input: A batch to run once, in eval mode: a tensor, a tuple of arguments or a dict
            of keywords. It may be left out if the first layer is linear.
        after: Instead, drop the outputs of these modules, named as in `named_modules()`; * is a
            wildcard.
    """
    _check(rate)
    inner = unwrapped(model)
    if after is None:
        readers = _hidden(inner, example_input).readers.items()
        sites = [drop.module if drop else _attach(layer, _BEFORE) for layer, drop in readers]
    else:
        named = _named(inner, [after] if isinstance(after, str) else list(after), example_input)
        sites = [_attach(module, _AFTER) for module in named]
    for site in sites:
        setattr(site, "p", float(rate))  # noqa: B010  (a Module's attributes are typed as tensors)
    if any(map(is_compiled, model.modules())):
        torch.compiler.reset()  # a compiled graph does not notice new hooks
    return model


def set_dropout(model: Model, rate: float, example_input: Any = None) -> Model:
    """Set every dropout that the model has, attention's and recurrent layers' too. In place.

    With an `example_input`, it also makes sure that no rate is written into a `forward`.
    """
    _check(rate)
    inner = unwrapped(model)
    held = [(module, name, getattr(module, name)) for module, name in rate_holders(inner)]
    if rate and not held:
        raise InputError("The model has no dropout that can be set. Give it some with add_dropout.")
    for module, name, _ in held:
        setattr(module, name, float(rate))
    drops = [] if example_input is None else _follow(inner, example_input, True).drops
    if fixed := [drop for drop in drops if drop.rate != rate]:
        for each in held:
            setattr(*each)
        raise InputError(
            f"{_label(fixed[0].module, inner)} calls dropout with a fixed rate of "
            f"{fixed[0].rate:g}, which cannot be set. Use an nn.Dropout there."
        )
    return model


def rate_holders(model: nn.Module) -> Iterator[tuple[nn.Module, str]]:
    """Each module and attribute that holds a rate of dropout. Stochastic depth is not dropout."""
    for module in model.modules():
        if is_dropout(module):
            yield module, "p"
        elif not (isinstance(module, nn.RNNBase) and module.num_layers == 1):
            for name, value in vars(module).items():
                is_rate = type(value) is float or (type(value) is int and not value)
                if is_rate and _HOLDS_A_RATE.fullmatch(name) and "layer" not in name:
                    yield module, name


def drop_before(layers: Iterable[nn.Module]) -> None:
    """Give each layer's input a dropout module, at a rate of 0."""
    for layer in layers:
        _attach(layer, _BEFORE)


def _hidden(model: nn.Module, example: Any) -> Flow:
    flow = _follow_a_guess(model) if example is None else _follow(model, example)
    fixed = [drop for drop in flow.readers.values() if drop and not is_dropout(drop.module)]
    if flow.bare:
        problem = f"{_label(flow.bare[0], model)} weighs an activation without a layer"
    elif fixed:
        problem = f"{_label(fixed[0].module, model)} already calls dropout as a function"
    elif not flow.readers:
        problem = "no layer of the model reads a hidden activation"
    else:
        return flow
    raise InputError(f"Cannot place dropout: {problem}. {_NAME_THEM}")


class Dropout(nn.Dropout):
    """It skips the checks of `functional.dropout`, which saves about what its hook costs."""

    def forward(self, input: Tensor) -> Tensor:
        return torch.dropout(input, self.p, self.training)


def _attach(module: nn.Module, side: str) -> nn.Module:
    """As a child, so that it follows train() and eval() and shows when the model is printed."""
    if side not in module._modules:
        module.add_module(side, Dropout(0.0).train(module.training))
        if side == _BEFORE:
            module.register_forward_pre_hook(_drop_input, prepend=True)
        else:
            module.register_forward_hook(_drop_output)
    return module.get_submodule(side)


# TorchScript compiles both hooks, by their annotations and as far as the first return.
def _drop_input(module: Any, args: tuple[Tensor]) -> tuple[Tensor]:
    if is_scripting():
        return (module.dropout_before(args[0]),)
    dropout = module._modules.get(_BEFORE)  # quantising a layer keeps its hooks alone
    return args if dropout is None else (dropout(args[0]), *args[1:])


def _drop_output(module: Any, _: tuple[Tensor], output: Tensor):  # type: ignore[no-untyped-def]
    if is_scripting():
        return module.dropout_after(output)
    dropout = module._modules.get(_AFTER)
    if dropout is None:
        return output
    return dropout(output) if isinstance(output, Tensor) else (dropout(output[0]), *output[1:])


def _named(model: nn.Module, patterns: list[str], example: Any) -> list[nn.Module]:
    modules = {n: m for n, m in model.named_modules(remove_duplicate=False) if not is_dropout(m)}
    chosen: dict[str, nn.Module] = {}
    for pattern in patterns or [""]:
        shape = str(pattern).count(".")
        names = [n for n in modules if n and n.count(".") == shape and fnmatchcase(n, str(pattern))]
        if not names:
            close = difflib.get_close_matches(str(pattern), modules, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"It has {listed([*modules][1:])}."
            raise InputError(f"The model has no module {pattern!r} to drop after. {hint}")
        chosen |= {name: _innermost(modules[name]) for name in names}
    flow = None if example is None else _follow(model, example)
    for name, module in chosen.items():
        if flow and module not in flow.returned:
            raise InputError(
                f"The module {name!r} is never called, so dropout there would not act."
            )
        if flow:
            last = flow.returned[module]
            is_last = last is not None and last.data_ptr() == main_output(flow.output).data_ptr()
        else:
            is_last = module in (_innermost(model), *_with_weights(model)[-1:])
        if is_last:
            raise InputError(f"The module {name!r} gives the output, which must not be dropped.")
    return list(dict.fromkeys(chosen.values()))


def _innermost(module: nn.Module) -> nn.Module:
    """A Sequential would run a new child as a layer, so its last layer takes it instead."""
    return _innermost(module[-1]) if isinstance(module, nn.Sequential) and module else module


def _with_weights(model: nn.Module) -> list[nn.Module]:
    return [each for each in model.modules() if next(each.parameters(False), None) is not None]


def _follow_a_guess(model: nn.Module) -> Flow:
    first = next(iter(_with_weights(model)), None)
    if isinstance(first, nn.Linear):
        with suppress(InputError):
            return _follow(model, first.weight.new_zeros(2, first.in_features))
    raise InputError("Give example_input=, a batch, or name modules to drop after with after=.")


def _follow(model: nn.Module, example: Any, training: bool = False) -> Flow:
    try:
        return follow(model, example, training)
    except Exception as error:
        raise InputError(f"The model fails on example_input: {error}") from error


def _label(module: nn.Module, model: nn.Module) -> str:
    name = next(name for name, each in model.named_modules() if each is module)
    return type(module).__name__ + (f" {name!r}" if name else "")


def _check(rate: object) -> None:
    if not (isinstance(rate, Real) and 0 <= float(rate) < 1):
        raise InputError(f"The rate is the share dropped, from 0 to below 1, not {rate!r}.")
