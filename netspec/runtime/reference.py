"""What a network means: layer by layer in floats, and exactly wherever floats cannot tell."""

from __future__ import annotations

from bisect import bisect_right
from decimal import Decimal

import numpy as np

from netspec.base.lazy import cached_property
from netspec.model.circuit import Circuit
from netspec.model.layer import QRELU_TOP, RESTING, Matrix
from netspec.numeric.exact import SHORT, Floats, Ints, Wholes, error_rate, wholes
from netspec.runtime.rounding import FLOOR, ExactSums

# A bound that a whole layer shares is cheap, but grows by the layer's largest gain each time. Past so many layers
# that round, each unit gets a bound of its own.
_MOST_SHARED_BOUNDS = 5


def _product(signals: Floats, weights: Matrix) -> Floats:
    sums: Floats = signals @ weights.T if isinstance(weights, np.ndarray) else (weights @ signals.T).T
    return sums


class _Blocks(list[Floats]):
    """A number for each row and signal. Block 0 is for the inputs, and block n + 1 for the units of layer n."""

    def __init__(self, blocks: list[Floats], starts: tuple[int, ...]) -> None:
        super().__init__(blocks)
        self._starts = starts
        self._copied = 0  # blocks that are in the table

    @cached_property
    def _table(self) -> Floats:
        return np.empty((len(self[0]), self._starts[-1]))

    def joined(self) -> Floats:
        """A column for each signal, filled in as far as there are blocks. Each block is copied only once."""
        for number in range(self._copied, len(self)):
            stop = self._starts[number]
            self._table[:, stop - self[number].shape[1] : stop] = self[number]
        self._copied = len(self)
        return self._table


class _Stage:
    """A layer, and what follows from its place in the circuit."""

    def __init__(self, circuit: Circuit, position: int, own_bounds: bool) -> None:
        self.own_bounds = own_bounds
        self.layer = layer = circuit.layers[position]
        self.exact = ExactSums(layer)
        self.rate = error_rate(layer.weights.shape[1])
        self.columns = slice(circuit.first_source(position), circuit.starts[position])  # the signals that it reads
        first_block = min(bisect_right(circuit.starts, self.columns.start), position)
        self.blocks = slice(first_block, position + 1)  # and their blocks
        self.skips = first_block < position
        earlier = circuit.layers[max(0, first_block - 1) : position]
        sources = {source.activation: source for source in earlier}.values()  # one of each activation will do
        # Inputs, threshold units and qrelu units put out floats that are their exact values. Other units round.
        self.reads_rounded = not all(source.discrete for source in sources)
        exact_up_to = self._largest_exact_signal() if layer.discrete and not self.reads_rounded else 0.0
        largest_unit = 1 if all(source.threshold for source in sources) else QRELU_TOP
        self.exact_up_to = exact_up_to if exact_up_to >= largest_unit else 0.0
        self.errorless = first_block > 0 and self.exact_up_to > 0
        self.fires_from = np.where(layer.strict, FLOOR**2, 0.0)

    def _largest_exact_signal(self) -> float:
        """Floats add small multiples of 2**-n with no error. Up to what size of whole signals are the sums such?"""
        layer = self.layer
        if layer.binary_places is None:
            return 0.0
        total = np.abs(layer.stored).sum() + np.abs(layer.bias).sum()
        return float(SHORT / (1 + total * 2**layer.binary_places))

    def sources(self, blocks: _Blocks) -> Floats:
        if self.skips:
            return blocks.joined()[:, self.columns]
        block = blocks[self.blocks.start]
        return block[:, block.shape[1] - self.layer.weights.shape[1] :]

    def net_inputs(self, signals: _Blocks) -> Floats:
        if self.skips and self.layer.threshold:
            used, weights = self._used
            sums = _product(signals.joined().take(used, axis=1), weights)
        else:
            sums = _product(self.sources(signals), self.layer.weights)
        sums += self.layer.bias
        return sums

    @cached_property
    def _used(self) -> tuple[Ints, Matrix]:
        """The signals that have a weight, and those weights. Gates deep in a circuit read few of their columns."""
        weights = self.layer.weights
        used = np.flatnonzero(weights.any(axis=0) if self.layer.dense else np.bincount(weights.indices))
        return used + self.columns.start, weights[:, used]

    @cached_property
    def magnitudes(self) -> tuple[Matrix, Floats]:
        """Of the weights and of the biases, with an allowance for underflow."""
        layer = self.layer
        weights = abs(layer.weights) + FLOOR if layer.dense else abs(layer.weights)
        return weights, np.abs(layer.bias) + FLOOR * (1 + weights.sum(axis=1))

    @cached_property
    def largest_magnitudes(self) -> tuple[Floats, Floats]:
        """The same for one unit that has the largest weights of all."""
        weights, bias = self.magnitudes
        largest = weights.max(axis=0) if self.layer.dense else weights.max(axis=0).toarray()
        return largest.reshape(1, -1), bias.max(keepdims=True)

    def errors(self, signals: _Blocks, errors: _Blocks, shared: bool) -> Floats:
        """A bound on the error of each sum, or one for each row that all the units share.

        It is `error_rate` times the magnitudes of the terms, plus the sources' own errors times the weights.
        """
        weights, bias = self.largest_magnitudes if shared else self.magnitudes
        bound = (_product(np.abs(self.sources(signals)), weights) + bias) * self.rate
        if self.reads_rounded and self.own_bounds:
            bound += 1.01 * _product(self.sources(errors), weights)
        elif self.reads_rounded:
            worst = np.max([block[:, :1] for block in errors[self.blocks]], axis=0)  # a block's row shares one bound
            bound += 1.01 * worst * self.gains[shared]  # the extra 1% covers the rounding of this product
        return bound

    @cached_property
    def gains(self) -> tuple[Floats, Floats]:
        """How much an error in all the sources is magnified: by each unit, and by any unit at most."""
        own = self.magnitudes[0].sum(axis=1)
        return own, own.max(keepdims=True)


class Reference:
    """Takes encoded, finite rows, few enough that all their signals fit in memory."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self._own_bounds = (
            sum(layer.activation in ("identity", "relu") for layer in circuit.layers) > _MOST_SHARED_BOUNDS
        )
        self.stages = [_Stage(circuit, position, self._own_bounds) for position in range(len(circuit.layers))]
        self.taps_last_layer = circuit.taps_last_layer
        compares_inner_units = circuit.rule == "largest" and not self.taps_last_layer
        self._tracks_errors = compares_inner_units or any(stage.reads_rounded for stage in self.stages)

    def signals(self, x: Floats) -> list[Floats]:
        """The inputs, and then what each layer puts out."""
        with np.errstate(all="ignore"):
            return list(self._forward(x)[0])

    def outputs(self, x: Floats) -> Floats:
        """The signals of the output units. One that is too large for a float is infinite, and never NaN."""
        with np.errstate(all="ignore"):
            signals = self._forward(x)[0]
        outputs = self._tapped(signals)
        if not np.isfinite(outputs).all():
            rows = np.flatnonzero(~np.isfinite(outputs).all(axis=1))
            every, places = self.exact_signals([block[rows] for block in signals])
            outputs[rows] = [[float(Decimal(n).scaleb(-places)) for n in row] for row in every[:, self.circuit.taps]]
        return outputs

    def net_inputs(self, position: int, signals: list[Floats]) -> Floats:
        """w·x + b for each unit of a layer, in floats, given the blocks of signals before it."""
        return self.stages[position].net_inputs(_Blocks(signals[: position + 1], self.circuit.starts))

    def classify(self, x: Floats) -> Ints:
        with np.errstate(all="ignore"):
            signals, errors = self._forward(x)
            if self.circuit.rule == "largest":
                return self.circuit.votes[self._largest(signals, errors)]
        return self.circuit.readout.answers(self._tapped(signals))

    def _tapped(self, blocks: _Blocks) -> Floats:
        return blocks[-1] if self.taps_last_layer else blocks.joined()[:, self.circuit.taps]

    def _forward(self, x: Floats) -> tuple[_Blocks, _Blocks]:
        """Each block of signals and, where anything reads them, bounds on their errors."""
        signals = _Blocks([x], self.circuit.starts)
        errors = _Blocks([np.broadcast_to(0.0, x.shape)] if self._tracks_errors else [], self.circuit.starts)
        whole = self.stages[0].exact_up_to and (x == np.rint(x)).all()
        size = np.abs(x).max(initial=1) if whole else np.inf
        for position, stage in enumerate(self.stages):
            layer = stage.layer
            sums = stage.net_inputs(signals)
            if layer.threshold:
                fires = sums >= stage.fires_from
                if not (stage.errorless or size <= stage.exact_up_to):
                    bound = stage.errors(signals, errors, shared=False)
                    sure = np.abs(sums) > bound
                    if not sure.all():
                        rows, units = np.nonzero(~sure)
                        exact = self._settle(position, signals, rows, units, sums[rows, units], bound[rows, units])
                        fires[rows, units] = exact >= layer.strict[units]  # a whole number above 0 is at least 1
                np.multiply(fires, 1 - RESTING[layer.activation], out=sums)
                sums += RESTING[layer.activation]
            elif layer.activation == "qrelu":
                if not (stage.errorless or size <= stage.exact_up_to):
                    self._settle_floors(position, signals, sums, stage.errors(signals, errors, shared=False))
                sums = np.floor(np.clip(sums, 0, QRELU_TOP))
            elif layer.activation == "relu":
                below = -sums if self._own_bounds else None
                np.maximum(sums, 0, out=sums)
            elif layer.activation == "tanh":
                np.tanh(sums, out=sums)
            if self._tracks_errors:
                # tanh has no exact value, so its float stands as the truth.
                rounds = layer.activation in ("identity", "relu")
                bound = stage.errors(signals, errors, shared=not self._own_bounds) if rounds else np.zeros((1, 1))
                if layer.activation == "relu" and below is not None:
                    bound[below > bound] = 0  # the unit is surely off
                errors.append(np.broadcast_to(bound, sums.shape))
            signals.append(sums)
        return signals, errors

    def _settle_floors(self, position: int, signals: list[Floats], sums: Floats, bound: Floats) -> None:
        """Replace each sum that is within its bound of a level's edge by its exact level."""
        nearest_edge = np.clip(np.rint(sums), 1, QRELU_TOP)
        rows, units = np.nonzero(~(np.abs(sums - nearest_edge) > bound))
        if len(rows):
            needed, which = np.unique(rows, return_inverse=True)
            every, places = self.exact_signals([block[needed] for block in signals])
            sources = every[:, self.circuit.first_source(position) :]
            exact, places = self.stages[position].exact.sums(sources, places, which, units)
            sums[rows, units] = np.clip(exact // 10**places, 0, QRELU_TOP)

    def _largest(self, signals: _Blocks, errors: _Blocks) -> Ints:
        """The position among the taps of the first of the largest."""
        scores = self._tapped(signals)
        last = self.stages[-1]
        best: Ints = scores.argmax(axis=1)
        linear = self.taps_last_layer and last.layer.activation == "identity"
        if self._tracks_errors:
            bound = self._tapped(errors).max(axis=1)
        else:
            bound = last.errors(signals, errors, shared=True)[:, 0]
        # Both of two scores may be off by the bound. "Not below" keeps every unit of a row that overflowed.
        lowest_possible = scores[np.arange(len(best)), best] - 2 * bound
        near = ~(scores < lowest_possible[:, None])
        if np.count_nonzero(near) == len(best):
            return best
        unsure = np.flatnonzero(np.count_nonzero(near, axis=1) > 1)
        which, taps = np.nonzero(near[unsure])
        rows = unsure[which]
        if linear:
            exact = self._settle(len(self.stages) - 1, signals, rows, taps, scores[rows, taps], bound[rows])
        else:
            every = self.exact_signals([block[unsure] for block in signals])[0]
            exact = every[which, self.circuit.taps[taps]]
        firsts = np.searchsorted(which, np.arange(len(unsure)))
        greatest = exact == np.maximum.reduceat(exact, firsts)[which]
        best[unsure] = np.minimum.reduceat(np.where(greatest, taps, scores.shape[1]), firsts)
        return best

    def _settle(self, position: int, signals: _Blocks, rows: Ints, units: Ints, sums: Floats, errors: Floats) -> Wholes:
        """The exact sum of each (row, unit) of a layer, times a positive factor."""
        stage = self.stages[position]
        if not stage.reads_rounded:
            return stage.exact.settle(stage.sources(signals), rows, units, sums, errors)
        needed, rows = np.unique(rows, return_inverse=True)
        every, places = self.exact_signals([block[needed] for block in signals[: position + 1]])
        return stage.exact.sums(every[:, self.circuit.first_source(position) :], places, rows, units)[0]

    def exact_signals(self, signals: list[Floats]) -> tuple[Wholes, int]:
        """The given blocks side by side, as integers and their decimal places, with no rounding."""
        every, places = wholes(signals[0])
        for position, block in enumerate(signals[1:]):
            stage = self.stages[position]
            if stage.layer.activation in ("identity", "relu"):
                rows, units = np.indices(block.shape).reshape(2, -1)
                sources = every[:, self.circuit.first_source(position) :]
                more, more_places = stage.exact.sums(sources, places, rows, units)
                more = (np.maximum(more, 0) if stage.layer.activation == "relu" else more).reshape(block.shape)
            else:
                more, more_places = wholes(np.nan_to_num(block))
            most = max(places, more_places)
            every = np.hstack([every * 10 ** (most - places), more * 10 ** (most - more_places)])
            places = most
        return every, places
