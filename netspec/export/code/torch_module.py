"""A plan as a PyTorch module. This file imports torch, so it is loaded only on demand."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from netspec.base.errors import NetspecError
from netspec.export.code.floats import float_plan, with_allowances
from netspec.export.code.plan import Entries, Plan, Step
from netspec.export.code.words import check_widths
from netspec.model import words
from netspec.model.circuit import Circuit
from netspec.model.layer import QRELU_TOP, RESTING
from netspec.model.readout import NO_CLASS, Output, Readout

Tensor = Any


def to_module(circuit: Circuit, precision: str) -> Any:
    if precision not in ("float64", "float32"):
        raise NetspecError(f"a module cannot have the precision {precision}", help="choose float64 or float32")
    if circuit.has_words:
        check_widths(circuit, precision)
        return WordModule(to_module(circuit.bitwise, precision), circuit)
    lowered = circuit
    if circuit.rule == "largest":
        # A plan may scale or shift scores that are only compared. As outputs, they keep their values.
        scores = tuple(Output(str(place)) for place in range(len(circuit.taps)))
        lowered = replace(circuit, readout=Readout("values", targets=scores, taps=circuit.taps))
    with np.errstate(all="ignore"):
        plan = float_plan(lowered, precision, np.zeros((0, len(circuit.domain.columns))))
        return Module(with_allowances(plan, circuit.lone_winner_layer, 1), circuit.readout)


def _tensor(values: Any, plan: Plan) -> Tensor:
    array = np.asarray(values)
    return torch.from_numpy(array.astype(plan.dtype if array.dtype.kind == "f" else array.dtype))


def _keep(module: Any, plan: Plan, **arrays: Any) -> None:
    """As buffers, which move with the module to another device."""
    for name, values in arrays.items():
        module.register_buffer(name, _tensor(values, plan))


def _rows(x: Any, like: Tensor, columns: int) -> Tensor:
    x = torch.as_tensor(x, dtype=like.dtype, device=like.device)
    if x.ndim != 2 or x.shape[1] != columns:
        raise NetspecError(f"this module takes the shape (rows, {columns}), and not {tuple(x.shape)}")
    return x


class _Layer(torch.nn.Module):  # type: ignore[misc]
    """`weight` has a row for each unit, or in a sparse layer a number for each connection."""

    def __init__(self, step: Step, plan: Plan, trainable: bool = True) -> None:
        super().__init__()
        self.activation = step.activation
        self.first = step.sources.start
        self.stop = step.sources.stop
        self.dense = step.dense
        self.rate = step.allowance.rate if step.allowance else None
        weights = step.weights
        if not step.dense:
            units, columns, weights = Entries.of(step.weights)
            _keep(self, plan, units=units, columns=columns)
        if trainable:
            self.weight = torch.nn.Parameter(_tensor(weights, plan))
            self.bias = torch.nn.Parameter(_tensor(step.bias, plan))
        else:
            _keep(self, plan, weight=weights, bias=step.bias)
        if step.threshold:
            _keep(self, plan, strict=step.strict)
        if step.allowance:
            _keep(self, plan, floors=step.allowance.floors, exact_below=step.exact_below)

    def forward(self, sources: Tensor) -> Tensor:
        sums = self._sums(sources, self.weight, self.bias)
        if self.activation == "qrelu":
            return sums.clamp(0, QRELU_TOP).floor()
        if self.activation not in RESTING:
            return sums if self.activation == "identity" else getattr(torch, self.activation)(sums)
        allowance = 0.0 if self.rate is None else self.allowance(sources)
        fires = torch.where(self.strict, sums > allowance, sums >= -allowance)
        return torch.where(fires, 1.0, RESTING[self.activation]).to(sums.dtype)

    def allowance(self, sources: Tensor) -> Tensor:
        sizes = self._sums(sources.abs(), self.weight.abs(), self.bias.abs())
        return torch.where(sizes < self.exact_below, 0.0, self.rate * sizes + self.floors)

    def _sums(self, sources: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        if self.dense:
            return torch.nn.functional.linear(sources, weight, bias)
        return bias.expand(sources.shape[0], -1).index_add(1, self.units, sources[:, self.columns] * weight)


class Module(torch.nn.Module):  # type: ignore[misc]
    """Takes a row for each example and a number for each column: a category is its position, and a gap is NaN."""

    def __init__(self, plan: Plan, readout: Readout) -> None:
        super().__init__()
        self.rule = readout.rule
        self.classes = readout.classes
        self.temperature = readout.temperature
        self.starts = (0, *plan.starts)
        self.taps_last_layer = plan.taps_last_step
        self.layers = torch.nn.ModuleList(_Layer(step, plan) for step in plan.steps)
        self.score_ties = _Layer(plan.score_ties, plan, trainable=False) if plan.score_ties else None
        _keep(self, plan, **{f"limit_{name}": values for name, values in vars(plan.limits).items()})
        _keep(self, plan, **vars(plan.encoding))
        _keep(self, plan, taps=plan.readout.taps, votes=readout.votes, bits=readout.bits)

    def forward(self, x: Tensor) -> Tensor:
        """The outputs, or a score for each class. A row with no answer is NaN.

        Under the rule `largest`, the scores' softmax is `predict_proba`. Otherwise the answer has 1, and the rest 0.
        """
        features, allowed = self._features(x)
        signals = self._output_units(features)
        if self.rule == "values":
            return torch.where(allowed[:, None], torch.where(self.bits, signals.clamp(min=0), signals), torch.nan)
        positions = self._positions(signals, features, allowed)
        classes = torch.arange(len(self.classes), device=signals.device)
        if self.rule == "largest":
            voters = torch.where(self.votes == NO_CLASS, len(self.classes), self.votes).expand_as(signals)
            lowest = signals.new_full((signals.shape[0], len(self.classes) + 1), -torch.inf)
            scores = lowest.scatter_reduce(1, voters, signals, "amax")[:, :-1] / self.temperature
        else:
            scores = (positions[:, None] == classes).to(signals.dtype)
        return torch.where(positions[:, None] == NO_CLASS, torch.nan, scores)

    def predict_index(self, x: Tensor) -> Tensor:
        """A position in `classes` for each row, or -1 for no class."""
        if self.rule == "values":
            raise NetspecError("this network has outputs, not classes", help="call the module itself")
        features, allowed = self._features(x)
        return self._positions(self._output_units(features), features, allowed)

    def _features(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = _rows(x, self.fills, len(self.fills))
        present = (x >= self.limit_low) & (x <= self.limit_high) & x.isfinite() & ((x == x.round()) | ~self.limit_whole)
        allowed = (present | (x.isnan() & self.limit_gaps)).all(dim=1)
        filled = torch.where(present, x, self.fills)
        steps, lowest, highest, offsets = self.quantisers
        limited = filled[:, self.levels].clamp(lowest, highest)
        counts = (limited / steps).floor()
        parts = [
            filled[:, self.numbers] - self.centres,
            counts - (counts * steps > limited).to(x.dtype) - offsets,
            x[:, self.gaps].isnan().to(x.dtype),
            (filled[:, self.matches] == self.codes).to(x.dtype),
            self.table[filled[:, self.lookups].long() + self.offsets],
        ]
        return torch.cat(parts, dim=1), allowed

    def _output_units(self, features: Tensor) -> Tensor:
        blocks = [features]
        for layer in self.layers:
            read = [block for block, end in zip(blocks, self.starts[1:], strict=False) if end > layer.first]
            blocks.append(layer(torch.cat(read, dim=1)[:, layer.first - layer.stop :]))
        return blocks[-1] if self.taps_last_layer else torch.cat(blocks, dim=1)[:, self.taps]

    def _positions(self, signals: Tensor, features: Tensor, allowed: Tensor) -> Tensor:
        if self.rule == "largest":
            if self.score_ties is not None:
                signals = torch.minimum(
                    signals, signals.amax(dim=1, keepdim=True) - self.score_ties.allowance(features)
                )
            return torch.where(allowed, self.votes[signals.argmax(dim=1)], NO_CLASS)
        fired = (signals > 0).long()
        if self.rule == "binary":
            return torch.where(allowed, fired[:, 0], NO_CLASS)
        answered = fired.sum(dim=1) >= 1 if self.rule == "first" else fired.sum(dim=1) == 1
        return torch.where(allowed & answered, self.votes[fired.argmax(dim=1)], NO_CLASS)


class WordModule(torch.nn.Module):  # type: ignore[misc]
    """Takes and gives each word as one number. `bitwise` is the module for their bits."""

    def __init__(self, bitwise: Module, circuit: Circuit) -> None:
        super().__init__()
        self.bitwise = bitwise
        self.classes = circuit.classes
        self.columns = len(circuit.domain.columns)
        arrays = words.Splitting.of(circuit.domain.widths)._asdict()
        if circuit.targets:
            arrays["joining"] = words.joining(circuit.readout.widths)
        for name, values in arrays.items():
            tensor = torch.from_numpy(values)
            self.register_buffer(name, tensor.to(bitwise.fills.dtype) if tensor.is_floating_point() else tensor)

    def forward(self, x: Tensor) -> Tensor:
        answers = self.bitwise(self._bits(x))
        return answers if self.classes else answers @ self.joining

    def predict_index(self, x: Tensor) -> Tensor:
        return self.bitwise.predict_index(self._bits(x))

    def _bits(self, x: Tensor) -> Tensor:
        scaled = _rows(x, self.scales, self.columns)[:, self.sources] * self.scales
        own = torch.where(self.lowest, scaled, scaled.floor())
        return own - torch.where(self.highest, 0.0, 2 * (scaled / 2).floor())
