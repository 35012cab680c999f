"""Run as a script: fit on a pretend card, which computes on the CPU but is as strict as a GPU.

Its tensors refuse to mix with the CPU's or to become arrays, so it finds any that were not moved.
Registering a device cannot be undone, so this needs a process of its own.
"""

import json
import sys
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("card")
torch.card.get_amp_supported_dtype = lambda: [torch.bfloat16]
CARD, CPU, aten = torch.device("card", 0), torch.device("cpu"), torch.ops.aten
_MAY_MIX = aten.copy_, aten.index, aten.index_put_, aten.index_put, aten._index_put_impl_


class OnCard(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        shape = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        new = cls._make_wrapper_subclass(cls, held.shape, dtype=held.dtype, device=CARD, **shape)
        new.held = held
        return new

    def tolist(self):
        return self.held.tolist()

    def numpy(self, force=False):
        assert force, "a tensor on a GPU cannot become an array"
        return self.held.numpy(force=True)

    @classmethod
    def __torch_dispatch__(cls, function, _, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        strays = [each for each in tensors if not isinstance(each, cls) and each.ndim]
        may_mix = function.overloadpacket in _MAY_MIX and (
            isinstance(args[0], cls) or function is aten.copy_.default
        )
        assert may_mix or not strays, f"{function} mixes devices"
        leaves = kwargs.get("device") == CPU
        kwargs |= {"device": CPU} if "device" in kwargs else {}
        given = {id(getattr(each, "held", each)): each for each in tensors}
        args, kwargs = tree_map_only(cls, lambda each: each.held, (args, kwargs))
        result, in_place = function(*args, **kwargs), function._schema.is_mutable
        return (
            result
            if leaves
            else tree_map_only(
                torch.Tensor,
                lambda each: given[id(each)] if in_place and id(each) in given else cls(each),
                result,
            )
        )


def _made(function):
    def make(*args, **kwargs):
        return OnCard(function(*args, **kwargs | {"device": CPU}))

    return make


_LIBRARY = torch.library.Library("aten", "IMPL")
for maker in (
    aten.empty.memory_format,
    aten.empty_strided.default,
    aten.arange.default,
    aten.arange.start_step,
):
    _LIBRARY.impl(maker, _made(maker), "PrivateUse1")
_LIBRARY.impl(
    "_copy_from", lambda source, to, *_: to.held.copy_(source) is None or to, "PrivateUse1"
)


def mlp(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, outputs))


class Careless(nn.Linear):
    def forward(self, x):
        return super().forward(x + torch.zeros(x.shape))


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1]))
    import fitgap
    from fitgap.study.images import planning
    from fitgap.study.plan import LENGTH
    from samples import customers, hooks, numbers

    LENGTH["quick"] = 0.03  # every operation here goes through Python
    planning._FEWEST_STEPS = 4
    studies = {
        "table": {"data": customers()},
        "images": {"data": hooks(40), "images": "photos", "remedies": "augmentation"},
        "own": {"data": numbers(), "model": mlp, "epochs": 2},
        "weighted": {
            "data": customers(),
            "model": mlp,
            "epochs": 5,
            "loss": nn.CrossEntropyLoss(torch.tensor([1.0, 2])),
        },
    }
    for name, options in studies.items():
        options.setdefault("remedies", "dropout,weight_decay")
        on_card = fitgap.fit(**options, effort="quick", device="card", out=Path(sys.argv[1], name))
        print(json.dumps([name, on_card.study.plan.device, on_card.study.final.test["loss"]]))
    fitgap.explain(**studies["table"], effort="quick", device="card")
    with pytest.raises(fitgap.InputError, match="--device cpu"):
        fitgap.fit(numbers(), model=Careless, device="card")
