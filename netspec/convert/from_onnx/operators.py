"""The operators of a feed-forward network, applied to one symbolic row. Each is the method of its name."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from netspec.base.errors import NetspecError, require
from netspec.convert.from_onnx.graph import number_type
from netspec.convert.from_onnx.values import Chances, Choice, Tensor, Total, Value, constant, numbers, tensor
from netspec.convert.sums import Sums, against_zero, finite, joined
from netspec.model.builder import Builder
from netspec.model.layer import Activation, check_size
from netspec.model.readout import Label
from netspec.numeric.exact import Floats

_ONLY_PROBABILITIES = "netspec reads this operator only where it makes probabilities add up to 1"


class Operators:
    """Inputs are positional and attributes are keywords, so an attribute that is not understood raises an error."""

    def __init__(self, builder: Builder, opset: int, batch: int | None) -> None:
        self.builder = builder
        self.opset = opset
        self.batch = batch
        self.notices: dict[str, None] = {}

    # Arithmetic

    def Add(self, left: Value, right: Value) -> Value:
        a, b = _broadcast(tensor(left), tensor(right))
        return replace(a, sums=a.sums.plus(b.sums))

    def Sub(self, left: Value, right: Value) -> Value:
        is_one = isinstance(left, np.ndarray) and left.size == 1 and left.item() == 1
        if is_one and isinstance(right, Chances) and right.of is not None and not right.complement:
            return replace(right, scores=_negated(right.scores), complement=True)
        return self.Add(left, self.Neg(right))

    def Neg(self, value: Value) -> Value:
        return Tensor(_negated(tensor(value).sums), value.shape)

    def Mul(self, left: Value, right: Value) -> Value:
        a, b = _broadcast(tensor(left), tensor(right))
        if len(b.sums.units):
            a, b = b, a
        require(not len(b.sums.units), "both its factors depend on the input", "a layer must be linear")
        return replace(a, sums=a.sums.scaled(b.sums.bias))

    def Div(self, left: Value, right: Value) -> Value:
        if isinstance(left, Chances) and isinstance(right, Total) and right.of is left.scores:
            return left
        a, b = _broadcast(tensor(left), tensor(constant(right)))
        sums, notices = a.sums.divided(b.sums.bias)
        self.notices |= dict.fromkeys(notices)
        return replace(a, sums=sums)

    def MatMul(self, left: Value, right: Value) -> Tensor:
        if isinstance(left, np.ndarray) and not isinstance(right, np.ndarray):
            product = self.MatMul(self.Transpose(right), left.T)
            return replace(product, shape=product.shape[::-1])
        row, matrix = tensor(left), numbers(right)
        fits = matrix.ndim in (1, 2) and len(row.sums) == row.shape[-1] == len(matrix)
        require(
            fits, f"it multiplies the shapes {list(row.shape)} and {list(matrix.shape)}, which is not a dense layer"
        )
        sums = row.sums.times(matrix.reshape(len(matrix), -1), self.builder)
        return Tensor(sums, (*row.shape[:-1], *matrix.shape[1:]))

    def Gemm(
        self,
        a: Value,
        b: Value,
        c: Value | None = None,
        *,
        alpha: float = 1.0,
        beta: float = 1.0,
        transA: int = 0,
        transB: int = 0,
        broadcast: int = 1,
    ) -> Value:
        product = self.MatMul(self.Transpose(a) if transA else a, self.Transpose(b) if transB else b)
        scaled = self.Mul(product, np.array(alpha))
        return scaled if c is None else self.Add(scaled, self.Mul(c, np.array(beta)))

    def Relu(self, value: Value) -> Value:
        return self._activated(value, "relu")

    def Tanh(self, value: Value) -> Value:
        return self._activated(value, "tanh")

    def _activated(self, value: Value, activation: Activation) -> Tensor:
        return Tensor(tensor(value).sums.through(activation, self.builder), value.shape)

    # Shapes and constants

    def Identity(self, value: Value) -> Value:
        return value

    def Dropout(self, value: Value, rate: Any = None, training: Any = None, **_: Any) -> Value:
        if training is not None and constant(training).any():
            raise NetspecError("it drops units at random", help="call model.eval() before exporting")
        return value

    def Constant(self, **attributes: Any) -> Value:
        (value,) = attributes.values()
        return np.asarray(value)

    def Cast(self, value: Value, *, to: int, saturate: int = 1, round_mode: bytes = b"") -> Value:
        dtype = number_type(to)
        if isinstance(value, np.ndarray):
            return value.astype(dtype)
        if isinstance(value, Choice):
            labels = np.array(value.labels, object).astype(str if dtype.kind == "O" else dtype)
            return replace(value, labels=tuple(labels.tolist()))
        require(dtype in (np.float32, np.float64), f"it rounds numbers to {dtype}")
        return value

    def Shape(self, value: Value, *, start: int = 0, end: int | None = None) -> Value:
        return np.array(value.shape[start:end], np.int64)

    def Reshape(self, value: Value, shape: Value, *, allowzero: int = 0) -> Value:
        sizes = [value.shape[axis] if size == 0 else size for axis, size in enumerate(constant(shape).tolist())]
        if not isinstance(value, np.ndarray) and sizes and sizes[0] == self.batch:
            sizes[0] = 1
        return _shaped(value, _blank(value).reshape(sizes).shape)

    def Flatten(self, value: Value, *, axis: int = 1) -> Value:
        return _shaped(value, (math.prod(value.shape[:axis]), math.prod(value.shape[axis:])))

    def Squeeze(self, value: Value, given: Value | None = None, *, axes: Any = None) -> Value:
        axes = axes if given is None else constant(given).ravel().tolist()
        return _shaped(value, _blank(value).squeeze(tuple(axes) if axes else None).shape)

    def Unsqueeze(self, value: Value, given: Value | None = None, *, axes: Any = None) -> Value:
        axes = axes if given is None else constant(given).ravel().tolist()
        return _shaped(value, np.expand_dims(_blank(value), tuple(axes)).shape)

    def Transpose(self, value: Value, *, perm: Any = None) -> Value:
        if isinstance(value, np.ndarray):
            return value.transpose(perm)
        return tensor(value).at(tensor(value).positions.transpose(perm))

    def Gather(self, value: Value, indices: Value, *, axis: int = 0) -> Value:
        if isinstance(value, np.ndarray) and isinstance(indices, Choice):  # the lookup of a label
            labels = value.reshape(value.shape[axis])[np.array(indices.labels)]
            return replace(indices, labels=_labels(labels.tolist()))
        check_size(0, math.prod(value.shape) // value.shape[axis] * constant(indices).size, "use a smaller model")
        if isinstance(value, np.ndarray):
            return np.asarray(value.take(constant(indices), axis))
        return tensor(value).at(np.asarray(tensor(value).positions.take(constant(indices), axis)))

    def Concat(self, *values: Value, axis: int) -> Value:
        check_size(sum(math.prod(value.shape) for value in values), 0, "use a smaller model")
        if all(isinstance(value, np.ndarray) for value in values):
            return np.concatenate([constant(value) for value in values], axis)
        match values:
            case [Chances(complement=True) as no, Chances(complement=False) as yes] if no.of is yes.of:
                require(len(yes.scores) == 1, "it gives several labels for each row")
                return Chances(against_zero(yes.scores), np.concatenate([_blank(no), _blank(yes)], axis).shape)
        parts = [tensor(value) for value in values]
        starts = np.cumsum([0, *(len(part.sums) for part in parts)])
        positions = np.concatenate([part.positions + start for part, start in zip(parts, starts, strict=False)], axis)
        return Tensor(joined([part.sums for part in parts]), ()).at(positions)

    # From scores to a class

    def Sigmoid(self, value: Value) -> Value:
        scores = tensor(value).sums
        # The Sigmoids of -s and s are the softmax of -s/2 and s/2.
        return Chances(scores, value.shape, 2.0 if _opposites(scores) else 1.0, scores)

    def Softmax(self, value: Value, *, axis: int | None = None) -> Value:
        if self.opset >= 13:
            _need_whole_row(value.shape[-1 if axis is None else axis], value)
        else:
            _need_whole_row(math.prod(value.shape[1 if axis is None else axis :]), value)
        return Chances(tensor(value).sums, value.shape)

    def ArgMax(self, value: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Value:
        _need_whole_row(value.shape[axis], value)
        scores = value.scores if isinstance(value, Chances) else tensor(value).sums
        shape = (1,) * (len(value.shape) - 1 + bool(keepdims))
        return Choice(scores, shape, tuple(range(len(scores))), bool(select_last_index))

    # The operators of ai.onnx.ml that skl2onnx writes

    def Scaler(self, value: Value, *, offset: Any = 0.0, scale: Any = 1.0) -> Value:
        return self.Mul(self.Sub(value, np.array(offset)), np.array(scale))

    def LinearRegressor(
        self,
        value: Value,
        *,
        coefficients: Any,
        intercepts: Any = 0.0,
        targets: int = 1,
        post_transform: bytes = b"NONE",
    ) -> Value:
        matrix = finite(coefficients, "a constant").reshape(targets, -1).T
        scores = self.Add(self.MatMul(value, matrix), np.array(intercepts))
        transforms = {b"NONE": self.Identity, b"LOGISTIC": self.Sigmoid, b"SOFTMAX": self.Softmax}
        require(post_transform in transforms, f"it ends with {post_transform.decode()}")
        return transforms[post_transform](scores)

    def LinearClassifier(
        self,
        value: Value,
        *,
        coefficients: Any,
        classlabels_ints: Any = (),
        classlabels_strings: Any = (),
        multi_class: int = 0,
        **rest: Any,
    ) -> tuple[Value, Value]:
        labels = _labels(classlabels_ints or classlabels_strings)
        count = len(coefficients) // value.shape[-1]
        require(count == len(labels), f"it has {len(labels):,} classes, and scores for {count:,}")
        result = self.LinearRegressor(value, coefficients=coefficients, targets=count, **rest)
        scores = result.scores if isinstance(result, Chances) else tensor(result).sums
        return Choice(scores, (1,), labels), result

    def ArrayFeatureExtractor(self, value: Value, indices: Value) -> Value:
        return self.Gather(value, indices.ravel() if isinstance(indices, np.ndarray) else indices, axis=-1)

    def Normalizer(self, value: Value, *, norm: bytes = b"MAX") -> Value:
        if not isinstance(value, Chances) or norm != b"L1":
            raise NetspecError("it divides a row by its length, which is not linear")
        return value

    def Abs(self, value: Value) -> Value:
        """With ReduceSum and Div, this is how Normalizer is written for float64."""
        require(isinstance(value, Chances), _ONLY_PROBABILITIES)
        return value

    def ReduceSum(self, value: Value, *axes: Value, **attributes: Any) -> Value:
        if not isinstance(value, Chances):
            raise NetspecError(_ONLY_PROBABILITIES)
        return Total(value.scores, (1, 1))

    def ZipMap(self, value: Value, **labels: Any) -> Value:
        return value


def _negated(sums: Sums) -> Sums:
    return sums.scaled(np.full(len(sums), -1.0))


def _opposites(scores: Sums) -> bool:
    if len(scores) != 2:
        return False
    first, second = scores.take(np.array([0])), _negated(scores.take(np.array([1])))
    return all(np.array_equal(getattr(first, part), getattr(second, part)) for part in ("sources", "weights", "bias"))


def _labels(values: Any) -> tuple[Label, ...]:
    return tuple(value.decode() if isinstance(value, bytes) else value for value in values)


def _need_whole_row(size: int, value: Value) -> None:
    require(size == math.prod(value.shape) > 1, "it does not compare two or more scores, and all the scores of one row")


def _blank(value: Value) -> Floats:
    """An array of the same shape, from which numpy works out another."""
    return np.zeros(value.shape)


def _shaped(value: Value, shape: tuple[int, ...]) -> Value:
    return value.reshape(shape) if isinstance(value, np.ndarray) else replace(value, shape=shape)


def _broadcast(left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    shape = np.broadcast_shapes(left.shape, right.shape)
    check_size(math.prod(shape), 0, "use a smaller model")
    return left.at(np.broadcast_to(left.positions, shape)), right.at(np.broadcast_to(right.positions, shape))
