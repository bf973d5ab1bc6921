"""An ONNX file as plain values. Nothing here or later opens a path that the model names."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.base import limits
from netspec.base.errors import NetspecError, optional, require

_STANDARD = ("", "ai.onnx", "ai.onnx.ml")
_ONE_FILE = (
    "save it as one file: torch.onnx.export(..., external_data=False), "
    'or, if you trust the model, onnx.save(onnx.load("model.onnx"), "whole.onnx")'
)


class Node(NamedTuple):
    operator: str  # with its domain in front, unless that is a standard one
    inputs: tuple[str, ...]  # "" for one that is left out
    outputs: tuple[str, ...]
    attributes: dict[str, Any]
    title: str  # for messages


class Feed(NamedTuple):
    """An input of the graph."""

    name: str
    shape: tuple[int, ...]  # for one row
    batch: int | None  # the rows that it takes at once; None for any number
    dtype: np.dtype[Any]


@dataclass(frozen=True)
class Graph:
    content: bytes
    nodes: list[Node]
    constants: dict[str, NDArray[Any]]
    feeds: list[Feed]
    outputs: list[str]
    opset: int
    metadata: dict[str, str]


def read_graph(content: bytes) -> Graph:
    onnx = optional("onnx", "onnx")
    try:
        model = onnx.ModelProto.FromString(content)
    except Exception as error:  # protobuf's error types differ between its implementations
        raise NetspecError("this is not an ONNX model, or it is damaged", help="export the model again") from error
    graph = model.graph
    require(graph.output, "this is not an ONNX model, or it has no outputs", "export the model again")
    require(not graph.sparse_initializer, "this model has sparse weights", "export it with dense ones")
    require(not model.functions, "this model defines functions of its own", "expand them with onnx.inliner")
    constants = {tensor.name: _array(tensor) for tensor in graph.initializer}
    return Graph(
        content,
        [_node(node, number) for number, node in enumerate(graph.node, 1)],
        constants,
        [_feed(value) for value in graph.input if value.name not in constants],
        [value.name for value in graph.output],
        next((item.version for item in model.opset_import if item.domain in ("", "ai.onnx")), 1),
        {item.key: item.value for item in model.metadata_props},
    )


def number_type(code: int) -> np.dtype[Any]:
    helper = optional("onnx", "onnx").helper
    require(code in helper.get_all_tensor_dtypes(), f"ONNX has no type with the number {code}")
    dtype: np.dtype[Any] = helper.tensor_dtype_to_np_dtype(code)
    return dtype


def _array(tensor: Any) -> NDArray[Any]:
    if tensor.data_location or tensor.external_data:
        problem = f"the weights {tensor.name} are in another file, and netspec opens no file that a model names"
        raise NetspecError(problem, help=_ONE_FILE)
    try:
        return np.asarray(optional("onnx", "onnx").numpy_helper.to_array(tensor))
    except (ValueError, TypeError, KeyError) as error:
        raise NetspecError(f"the weights {tensor.name} are damaged", help="export the model again") from error


def _node(node: Any, number: int) -> Node:
    onnx = optional("onnx", "onnx")
    operator = str(node.op_type) if node.domain in _STANDARD else f"{node.domain}.{node.op_type}"
    title = f"{operator} (node {node.name or number})"
    attributes = {}
    for attribute in node.attribute:
        nested = any(map(attribute.HasField, ("g", "sparse_tensor")))
        if nested or attribute.graphs or attribute.tensors or attribute.sparse_tensors:  # these could name files
            raise NetspecError(f"netspec does not read the operator {title}: it holds a graph or a list of weights")
        require(not attribute.ref_attr_name, f"the attribute {attribute.name} of {title} has no value")
        is_tensor = attribute.HasField("t")
        attributes[attribute.name] = _array(attribute.t) if is_tensor else onnx.helper.get_attribute_value(attribute)
    return Node(operator, tuple(node.input), tuple(node.output), attributes, title)


def _feed(value: Any) -> Feed:
    """Of two or more axes, the first counts the rows."""
    tensor = value.type.tensor_type
    dtype = number_type(tensor.elem_type) if tensor.elem_type else np.dtype(object)
    if dtype.kind != "f":
        problem = f"the input {value.name} does not take floating-point numbers"
        raise NetspecError(problem, help="export the model with a float32 or float64 input")
    sizes = [axis.dim_value for axis in tensor.shape.dim]
    batch: int | None = 1
    if len(sizes) > 1 or sizes == [0]:
        batch = sizes[0] if sizes[0] > 0 else None
        sizes[0] = 1
    if not sizes or min(sizes) < 1:
        problem = f"the model does not say how many numbers its input {value.name} has"
        raise NetspecError(problem, help="export it with a fixed size on every axis but the first")
    count = math.prod(sizes)
    require(count <= limits.INPUTS, f"there are {count:,} inputs, and the limit is {limits.INPUTS:,}")
    return Feed(value.name, tuple(sizes), batch, dtype)
