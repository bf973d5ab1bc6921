"""The checks that every circuit passes, however it was made. The compiled kernels index with its arrays unchecked."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from netspec.base import limits
from netspec.base.errors import NetspecError, counted, nearest, require
from netspec.model import words
from netspec.model.domain import Domain, require_distinct
from netspec.model.layer import Activation, Layer, check_size
from netspec.model.readout import NO_CLASS, RULES, Label, Readout


def check_layers(domain: Domain, layers: Sequence[Layer], picture: tuple[int, int] | None) -> None:
    inputs = len(domain.inputs)
    require(inputs, "a network needs at least one input")
    require(layers, "a network needs at least one layer")
    if picture:
        require(min(picture) > 0 and math.prod(picture) == inputs, "the picture does not have a pixel for each input")
    previous = signals = inputs
    for number, layer in enumerate(layers, 1):
        require(len(layer) and layer.weights.shape[0] == len(layer), f"layer {number} needs weights for each unit")
        require(previous <= layer.weights.shape[1] <= signals, f"layer {number} has the wrong number of columns")
        _check_layer(layer, f"layer {number}")
        previous = len(layer)
        signals += len(layer)
    check_size(signals - inputs, sum(layer.stored.size for layer in layers), "use a smaller network")


def _check_layer(layer: Layer, what: str) -> None:
    require(layer.activation in get_args(Activation), f"{what} has an unknown activation")
    require(len(layer.strict) == len(layer), f"{what} must say of each unit whether it is strict")
    require(layer.threshold or not layer.strict.any(), f"{what} is strict, but has no threshold")
    require(layer.names is None or len(layer.names) == len(layer), f"{what} needs a name for each unit")
    if digits := layer.digits:
        require(((digits.places >= 0) & (digits.places <= limits.PLACES)).all(), f"{what} has too many places")
        agree = np.array_equal(digits.floats[:, :-1], layer.weights) and np.array_equal(
            digits.floats[:, -1], layer.bias
        )
        require(agree, f"the digits of {what} do not round to its floats")
    finite = np.isfinite(layer.stored).all() and np.isfinite(layer.bias).all()
    require(finite, f"{what} holds NaN or infinity", "rescale the columns, so that no weight is too large for a float")
    if not layer.dense:
        starts, columns = layer.weights.indptr, layer.weights.indices
        width = layer.weights.shape[1]
        ordered = starts[0] == 0 and starts[-1] == len(columns) and (starts[:-1] <= starts[1:]).all()
        require(ordered, f"the rows of {what} are out of order")
        require(((columns >= 0) & (columns < width)).all(), f"{what} reads a signal that is not there")
        cells = np.repeat(np.arange(len(layer)), np.diff(starts)) * width + columns
        require((np.diff(cells) > 0).all(), f"the columns of {what} are out of order")


def check_readout(readout: Readout, layers: Sequence[Layer], starts: Sequence[int], name: Callable[[int], str]) -> None:
    """`starts` has the number of each layer's first signal, and `name` gives a signal's name."""
    _check_rule(readout)
    taps = readout.taps
    require(((taps >= starts[0]) & (taps < starts[-1])).all(), "an output unit is not in the network")
    is_threshold = np.array([layer.threshold for layer in layers])[np.searchsorted(starts, taps, "right") - 1]
    must_be = readout.bits if readout.rule == "values" else np.array(readout.rule != "largest")
    if len(wrong := taps[must_be & ~is_threshold]):
        reader = "a bit output" if readout.rule == "values" else f"the readout {readout.rule}"
        message = f"{reader} reads threshold units, and {name(wrong[0])} is not one"
        raise NetspecError(message, help="give it the activation sign or step")


def _check_rule(readout: Readout) -> None:
    rule, classes, votes = readout.rule, readout.classes, readout.votes
    taps = len(readout.taps)
    if rule not in RULES:
        raise NetspecError(f"there is no readout {rule}", help=nearest(rule, RULES))
    require(len(votes) == taps, "each output unit needs one vote")
    require(0 < readout.temperature < math.inf, "the temperature must be a finite number above 0")
    if rule == "values":
        require(not classes, "a network with the readout values has outputs, and no classes")
        for item in readout.targets:
            fits = 1 <= item.width <= words.WIDEST if item.type == "uint" else not item.width
            require(fits, f"the output {item.name} must be real, bit, or uint with a width from 1 to {words.WIDEST}")
        tapped = readout.bitwise.targets
        in_order = np.array_equal(votes, np.arange(len(tapped)))
        require(in_order, f"{counted(len(tapped), 'output')} cannot come from {counted(taps, 'unit')}")
        require_distinct(
            [item.name for item in readout.targets if item.width] + [item.name for item in tapped], "outputs"
        )
    else:
        require(not readout.targets, f"the readout {rule} picks a class, so there can be no outputs")
        lowest = NO_CLASS if rule == "largest" else 0
        require(((votes >= lowest) & (votes < len(classes))).all(), "a vote is for no class")
        require(all(math.isfinite(c) for c in classes if isinstance(c, float)), "a class is NaN or infinite")
        require_distinct(classes, "classes")
    require(
        rule != "binary" or (taps, len(classes)) == (1, 2),
        f"the readout binary needs 1 output unit and 2 classes, not {taps:,} and {len(classes):,}",
    )
    require(fits_dtype(classes, readout.label_dtype), f"the classes are not of type {readout.label_dtype}")


def label_array(classes: Sequence[Label], dtype: str) -> NDArray[Any]:
    """The labels in the type in which they are handed back. Bytes are kept as text, and given back as UTF-8."""
    if np.dtype(dtype).kind == "S":
        return np.array([str(label).encode() for label in classes], dtype)
    return np.array(classes, dtype)


def fits_dtype(classes: Sequence[Label], name: str) -> bool:
    """Whether the labels come back unchanged from an array of this type."""
    if not re.fullmatch(r"[<>=|]?[A-Za-z_]+[0-9]{0,5}", name):
        return False
    try:
        with np.errstate(all="ignore"):
            labels = label_array(classes, name)
        labels = np.char.decode(labels) if labels.dtype.kind == "S" else labels
        return labels.dtype.kind in "OUbiuf" and labels.tolist() == list(classes)
    except (TypeError, ValueError, OverflowError):
        return False
