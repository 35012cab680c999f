"""The ONNX graph: torch's trace of the ensemble, with text going in and class names coming out."""

import contextlib
import io
import json
import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from fitgap.data.target import Label
from fitgap.errors import InputError
from fitgap.portable.network import Whole
from fitgap.portable.readers import Port
from fitgap.scores.decisions import Decision

PREDICTION, PROBABILITIES = "prediction", "probabilities"

_OWN = "fitgap/"  # sets the graph's inner names apart from any column's
_ROWS = "rows"


def graph_of(
    whole: Whole, classes: Sequence[Label], decision: Decision, about: dict[str, Any]
) -> onnx.ModelProto:
    model, ports = _traced(whole), whole.ports
    graph = model.graph
    reading = [_reading(port, inner.name) for port, inner in zip(ports, graph.input, strict=True)]
    (scores,) = (each.name for each in graph.output)
    nodes = [
        *reading,
        *graph.node,
        *(_deciding(scores, classes, decision) if classes else _plain(scores)),
    ]
    inputs = [*map(_declared, ports)]
    kind = (
        helper.np_dtype_to_tensor_dtype(_labels(classes).dtype) if classes else TensorProto.DOUBLE
    )
    outputs = [helper.make_tensor_value_info(PREDICTION, kind, [_ROWS])]
    outputs += [
        helper.make_tensor_value_info(PROBABILITIES, TensorProto.DOUBLE, [_ROWS, len(classes)])
    ] * bool(classes)
    for node in nodes:  # the trace names files and lines of this machine
        del node.metadata_props[:]
        node.doc_string = ""
    new = helper.make_graph(nodes, "fitgap", inputs, outputs, graph.initializer)
    for each in new.initializer:
        del each.metadata_props[:]
    opsets = [*model.opset_import, helper.make_opsetid("ai.onnx.ml", 2)]
    whole_model = helper.make_model(
        new, opset_imports=opsets, ir_version=model.ir_version, producer_name="fitgap"
    )
    helper.set_model_props(whole_model, {"fitgap": json.dumps(about)})
    return whole_model


@contextlib.contextmanager
def blaming_the_exporter() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0][:300]
        raise InputError(
            f"PyTorch {torch.__version__} cannot export this model to ONNX ({cause}). "
            "A newer one may, and can open the same run."
        ) from error


def _traced(whole: Whole) -> onnx.ModelProto:
    rows = torch.export.Dim(_ROWS)
    examples = tuple(port.example for port in whole.ports)
    with blaming_the_exporter(), _quiet(), torch.no_grad():
        program = torch.onnx.export(
            whole.eval(),
            examples,
            dynamic_shapes=(({0: rows},) * len(examples),),
            dynamo=True,
            verbose=False,
            opset_version=18,
        )
    assert program
    return onnx.compose.add_prefix(program.model_proto, _OWN)


def _declared(port: Port) -> onnx.ValueInfoProto:
    kind = (
        TensorProto.STRING
        if port.levels
        else helper.np_dtype_to_tensor_dtype(port.example.numpy().dtype)
    )
    return helper.make_tensor_value_info(
        port.name, kind, [_ROWS, *port.example.shape[1:]], port.meaning
    )


def _reading(port: Port, inner: str) -> onnx.NodeProto:
    if not port.levels:
        return helper.make_node("Identity", [port.name], [inner])
    codes: dict[str, Any] = {"keys_strings": port.levels, "values_int64s": range(len(port.levels))}
    return helper.make_node(
        "LabelEncoder", [port.name], [inner], domain="ai.onnx.ml", default_int64=-1, **codes
    )


def _plain(scores: str) -> list[onnx.NodeProto]:
    steps = _Steps()
    return steps.ending(PREDICTION, steps("Squeeze", scores, np.array([1])))


def _deciding(scores: str, classes: Sequence[Label], decision: Decision) -> list[onnx.NodeProto]:
    steps, leaning = _Steps(), scores
    if decision.weights:
        leaning = steps("Mul", scores, np.array(decision.weights))
    if decision.positive is not None:
        flagged = steps("GreaterOrEqual", scores, np.array(decision.threshold))
        either = steps("Where", flagged, np.array(np.inf), np.array(-np.inf))
        leaning = steps("Where", np.arange(len(classes)) == decision.positive, either, leaning)
    chosen = steps("ArgMax", leaning, axis=1, keepdims=0)
    steps.ending(PROBABILITIES, scores)
    return steps.ending(PREDICTION, steps("Gather", _labels(classes), chosen))


def _labels(classes: Sequence[Label]) -> Any:
    return np.array(classes, object if isinstance(classes[0], str) else None)


class _Steps:
    """Adds a node at each call, and gives the name of its result. An array becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []

    def __call__(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        names = [
            i if isinstance(i, str) else self("Constant", value=numpy_helper.from_array(i))
            for i in inputs
        ]
        name = f"{_OWN}step/{len(self._nodes)}"
        self._nodes.append(helper.make_node(operation, names, [name], **attributes))
        return name

    def ending(self, output: str, last: str) -> list[onnx.NodeProto]:
        self._nodes.append(helper.make_node("Identity", [last], [output]))
        return self._nodes


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
