"""Method piecewise: the fewest pieces that keep the promise, in fixed point if that keeps it too."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netspec.base.errors import NetspecError, counted
from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.spec import Spec
from netspec.numeric.exact import Floats, rounded, written
from netspec.runtime.engine import Engine
from netspec.synthesis.built import Built
from netspec.synthesis.options import POSITIVE, option
from netspec.synthesis.piecewise import curve, fixed_point, surface
from netspec.synthesis.piecewise.hinges import Hinges

_USUAL_ERROR = 0.01  # of the outputs' span, where no max_error is given
_NOISE = 1e-9  # of the error: floats may pass it by so much, as where it is just half the gap between two rows
_SPARE_HINGES = 0.25  # the share of further hinges that fixed point is worth, and at least 2
_NO_FIXED_POINT = (
    "integer (fixed-point) arithmetic cannot keep this max_error, so the network needs floats; "
    "a larger max_error may allow integers"
)
_FLOAT_SHARE = 0.01  # of the error: what a float32 may add to it without a notice
_COARSE_FLOATS = (
    "in C, only the fixed-point outputs keep this max_error: a float of their size is too coarse. "
    "Subtract a constant from the output, or do not dequantize it"
)


@dataclass(frozen=True)
class Options:
    max_error: float | None = option(None, POSITIVE)


class _Output:
    """The rows that have a value for one output, merged where they are at the same point."""

    def __init__(self, spec: Spec, position: int) -> None:
        assert spec.rows is not None
        self.spec = replace(spec, outputs=spec.outputs[position : position + 1])
        known = ~np.isnan(spec.rows.y[:, position])
        if not known.any():
            raise NetspecError(f"no row has a value for {spec.outputs[position].name}")
        y = spec.rows.y[known, position]
        self.x, point = np.unique(spec.rows.x[known], axis=0, return_inverse=True)
        self.lowest = np.full(len(self.x), np.inf)
        self.highest = -self.lowest
        np.minimum.at(self.lowest, point.ravel(), y)
        np.maximum.at(self.highest, point.ravel(), y)

    @property
    def least_error(self) -> float:
        return float((self.highest - self.lowest).max()) / 2

    def fits(self, error: float) -> Iterator[Hinges]:
        """In the columns' own units, with more and more pieces."""
        origin = self.x.min(axis=0) / 2 + self.x.max(axis=0) / 2
        unit = np.ptp(self.x, axis=0) / 2
        unit[unit == 0] = 1
        x = (self.x - origin) / unit
        if x.shape[1] == 1:
            found = curve.fits(x[:, 0], self.lowest, self.highest, error)
        else:
            found = surface.fits(x, self.lowest, self.highest)
        return (hinges.rescaled(origin, unit) for hinges in found)

    def worst_error(self, domain: Domain, hinges: Hinges) -> float:
        """Of the very network that these hinges become."""
        values = Engine(_circuit(self.spec, domain, [hinges]), accelerate=False).values(self.x)[:, 0]
        return float(np.maximum(values - self.lowest, self.highest - values).max())


def build(spec: Spec, options: Options) -> Built:
    _check(spec)
    outputs = [_Output(spec, position) for position in range(len(spec.outputs))]
    least = max(output.least_error for output in outputs)
    error = options.max_error
    if error is None:
        span = max(float(output.highest.max() - output.lowest.min()) for output in outputs)
        error = _rounded_up(least + _USUAL_ERROR * span) if span else 1.0
    if error * (1 + _NOISE) < least and len(spec.inputs) == 1:
        raise _refusal(spec, error, least, "rows with the same input differ by more than twice that")
    paths = [_keeping(output, error) for output in outputs]
    domain, chosen = _in_fixed_point(spec, outputs, paths, error) or _in_decimals(spec, outputs, paths, error)
    worst = max(output.worst_error(domain, hinges) for output, hinges in zip(outputs, chosen, strict=True))
    hinges = sum(map(len, chosen))
    if len(spec.inputs) == 1:
        pieces = counted(hinges + len(chosen), "straight piece")
    else:
        pieces = f"flat pieces that meet along {counted(hinges, 'line')}"
    fit = f"{pieces}, in fixed point" if domain.quantisers else pieces
    facts = {"fit": fit, "max_error": error, "worst_error": worst}
    notices = () if domain.quantisers else (_NO_FIXED_POINT,)
    largest = max(float(np.maximum(output.highest, -output.lowest).max()) for output in outputs)
    if domain.quantisers and largest * np.finfo(np.float32).eps > _FLOAT_SHARE * error:
        notices = (_COARSE_FLOATS,)
    return Built(_circuit(spec, domain, chosen), None, facts=facts, notices=notices)


def _check(spec: Spec) -> None:
    place = spec.method.place if spec.method else None
    if len(spec.inputs) > 2 or any(item.type == "bit" for item in spec.inputs):
        names = counted(len(spec.inputs), "input") if len(spec.inputs) > 2 else "a bit or a category"
        message = f"method piecewise takes one or two columns of numbers, and this has {names}"
        raise NetspecError(message, place, "ignore the other columns, or use method auto")
    if any(output.type != "real" for output in spec.outputs):
        raise NetspecError("method piecewise gives only real outputs", place, "use method backprop")


class _Path:
    """The fits of one output that keep the promise, fewest hinges first. Later ones are found only if needed."""

    def __init__(self, first: Hinges, later: Iterator[Hinges]) -> None:
        self.first = first
        most = min(len(first) + max(2, int(_SPARE_HINGES * len(first))), fixed_point.MOST_HINGES)
        every = itertools.chain([first], later)
        self._fits: Iterator[Hinges] = itertools.takewhile(lambda hinges: len(hinges) <= most, every)

    def __iter__(self) -> Iterator[Hinges]:
        self._fits, again = itertools.tee(self._fits)
        return again


def _keeping(output: _Output, error: float) -> _Path:
    fits = output.fits(max(error, output.least_error))
    least = math.inf
    for hinges in fits:
        least = min(least, output.worst_error(output.spec.domain, hinges))
        if least <= error * (1 + _NOISE):
            return _Path(hinges, fits)
    reason = "floats are not precise enough for it"
    if len(output.spec.inputs) == 2:
        reason = f"none of the surfaces tried, whose pieces meet along up to {surface.MOST_HINGES} lines, is that close"
    raise _refusal(output.spec, error, least, reason)


def _in_fixed_point(
    spec: Spec, outputs: Sequence[_Output], paths: Sequence[_Path], error: float
) -> tuple[Domain, list[Hinges]] | None:
    """The format that needs the fewest hinges, if any will do."""
    assert spec.rows is not None
    found = []
    for levels, top in fixed_point.FORMATS[len(spec.inputs)]:
        columns = zip(spec.domain.columns, spec.rows.x.T, strict=True)
        domain = spec.domain.quantised({c.name: fixed_point.quantiser(c, cells, levels) for c, cells in columns})
        if len(domain.quantisers) < len(spec.inputs):
            return None
        chosen: list[Hinges] = []
        for output, path in zip(outputs, paths, strict=True):
            whole = (fixed_point.on_levels(hinges, domain.columns, output.x, top) for hinges in path)
            chosen += itertools.islice((each for each in whole if output.worst_error(domain, each) <= error), 1)
        if len(chosen) == len(outputs):
            found.append((domain, chosen))
    return min(found, key=lambda each: sum(map(len, each[1])), default=None)


def _in_decimals(
    spec: Spec, outputs: Sequence[_Output], paths: Sequence[_Path], error: float
) -> tuple[Domain, list[Hinges]]:
    """With as few digits as keep the promise."""
    chosen = []
    for output, path in zip(outputs, paths, strict=True):
        exact = path.first
        short = (Hinges(rounded(exact.planes, digits), rounded(exact.weights, digits)) for digits in (4, 6, 9, 12))
        chosen.append(next((each for each in short if output.worst_error(spec.domain, each) <= error), exact))
    return spec.domain, chosen


def _circuit(spec: Spec, domain: Domain, outputs: Sequence[Hinges]) -> Circuit:
    builder = Builder(domain, "allow a larger max_error")
    inputs = builder.inputs
    planes = np.vstack([hinges.planes for hinges in outputs])
    units, sources = np.nonzero(planes[:, :-1])
    ramps = np.zeros(0, np.int64)
    if len(planes):
        ramps = builder.connect("ramp", "relu", units, sources, planes[units, sources], planes[:, -1] + 0.0)
    own = np.split(ramps, np.cumsum([len(hinges) for hinges in outputs])[:-1])
    units = np.repeat(np.arange(len(outputs)), [len(hinges) + len(inputs) for hinges in outputs])
    sources = np.concatenate([np.append(signals, inputs) for signals in own])
    weights: Floats = np.concatenate([hinges.weights[:-1] for hinges in outputs])
    bias = np.array([hinges.weights[-1] for hinges in outputs])
    builder.connect("linear", "identity", units, sources, weights + 0.0, bias + 0.0)
    return builder.finish(spec.readout("values"))


def _rounded_up(error: float) -> float:
    """To 3 digits."""
    places = 2 - math.floor(math.log10(error))
    return round(math.ceil(error * (1 - _NOISE / 2) * 10.0**places) / 10.0**places, places)


def _refusal(spec: Spec, error: float, least: float, reason: str) -> NetspecError:
    message = f"a max_error of {written(error)} cannot be kept: {reason}"
    advice = f"the least that works is max_error = {written(_rounded_up(least))}"
    return NetspecError(message, spec.option_place("max_error"), advice)
