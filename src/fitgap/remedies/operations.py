"""What the torch functions that a TorchFunctionMode sees are for."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

Kind = Literal["activation", "weighing", "attention", "dropout", "reshaping"]

_NAMES: dict[Kind, str] = {
    "activation": "relu relu6 leaky_relu prelu rrelu elu celu selu gelu silu mish glu hardswish "
    "hardtanh hardsigmoid tanh sigmoid softplus softsign logsigmoid log_sigmoid threshold "
    "lstm gru rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell",
    "weighing": "linear bilinear matmul rmatmul mm addmm bmm baddbmm mv einsum embedding "
    "embedding_bag conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d",
    "attention": "multi_head_attention_forward scaled_dot_product_attention",
    "dropout": "dropout dropout1d dropout2d dropout3d alpha_dropout feature_alpha_dropout",
    "reshaping": "view reshape flatten squeeze unsqueeze transpose permute contiguous clone float "
    "double to getitem view_as",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}


class Dropping(NamedTuple):
    """The arguments of one call of dropout."""

    rate: float
    training: bool


def name_of(function: Callable[..., Any]) -> str:
    """The same for a function, its method, its operator and its in-place form."""
    return getattr(function, "__name__", "").strip("_")


def kind_of(function: Callable[..., Any]) -> Kind | None:
    return _KINDS.get(name_of(function))


def dropping(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Dropping:
    given = dict(zip(("p", "training"), arguments[1:], strict=False)) | dict(keywords)
    return Dropping(float(given["p"]), bool(given.get("training", given.get("train"))))
