"""A flat piece of the input space, and what a network answers on it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from netspec.base.errors import NetspecError, counted, listing, nearest
from netspec.base.lazy import cached_property
from netspec.model.circuit import Circuit
from netspec.model.domain import Column, Domain
from netspec.model.quantiser import Quantiser
from netspec.model.readout import NO_CLASS
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Floats, Ints, written
from netspec.pictures.scenes.parts import Frame
from netspec.pictures.scenes.slicing import best_axes, held_inputs, typical_point
from netspec.pictures.scenes.words import MOST_PANELS, name, number
from netspec.pictures.window import first_rows, window
from netspec.runtime.engine import Engine

_MOST_POINTS = 1500
_FEW_POINTS = 200
_FEW_SIGNALS = 2000
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class View:
    circuit: Circuit
    spec: Spec | None
    axes: list[int]  # the positions of the one or two inputs that vary
    opposites: tuple[int | None, ...]  # as in Frame
    held: Floats  # a value for every input
    box: Floats  # the lowest and the highest corner. One axis is drawn as a band, from y = -1 to 1
    given: set[str]  # the inputs that the user holds

    @classmethod
    def of(
        cls,
        circuit: Circuit,
        spec: Spec | None,
        axes: Sequence[str],
        at: Mapping[str, float | str],
        levels: Mapping[int, Quantiser] | None = None,
        shown: ArrayLike | None = None,
    ) -> View:
        """`axes` names the inputs that vary, or is empty to have them chosen. `at` holds others at given values.

        `shown` is the box, where that is not to be chosen.
        """
        names = [item.name for item in circuit.inputs]
        numbers = held_inputs(circuit.domain, at)
        for given in (*axes, *numbers):
            if given not in names and given in circuit.domain.positions:
                bits = [item.name for item in circuit.inputs if item.column == given]
                advice = f"draw along one of its bits: {listing(bits, 4)}" if bits else "the network does not use it"
                raise NetspecError(f"{given} holds categories, so it cannot be an axis", help=advice)
            if given not in names:
                raise NetspecError(f"there is no input {given}", help=nearest(given, names))
        if len(axes) > 2 or len({*axes, *numbers}) < len(axes) + len(numbers) or len(numbers) == len(names):
            raise NetspecError("a picture needs one or two different axes, and an input that is held is not an axis")
        box = window(circuit, spec, levels)
        held = typical_point(circuit, spec, box)
        for given, value in numbers.items():
            if not np.isfinite(value):
                raise NetspecError(f"{given} must be held at a finite number")
            position = names.index(given)
            if (category := circuit.inputs[position].category) and value:
                held[[bool(i.category and i.category[0] == category[0]) for i in circuit.inputs]] = 0
            held[position] = value
        free = [n for n, text in enumerate(names) if text not in numbers]
        chosen = [names.index(given) for given in axes] or best_axes(circuit, spec, free)
        opposites = tuple(_opposite(circuit, axis, [n for n in free if n not in chosen], held) for axis in chosen)
        held[[position for position in opposites if position is not None]] = 1
        corners = _plane_box(box[:, chosen] if shown is None else shown, len(chosen))
        return cls(circuit, spec, chosen, opposites, held, corners, set(numbers))

    @cached_property
    def engine(self) -> Engine:
        few = self.circuit.starts[-1] <= _FEW_SIGNALS or (self.rows and len(self.rows) < _FEW_POINTS)
        # Bits and whole numbers are drawn along a whole axis, as textbooks do, so that the lines between them show.
        columns = (Column(item.name, range=None if item.type == "bit" else item.range) for item in self.circuit.inputs)
        relaxed = replace(self.circuit, domain=Domain.of_columns(columns))
        return Engine(relaxed, accelerate=not few)  # a small picture must not wait for numba

    @property
    def slow(self) -> bool:
        """Whether each answer costs so much that the picture should ask for fewer."""
        return not self.engine.accelerate and self.circuit.starts[-1] > 300

    @cached_property
    def sample(self) -> Ints:
        """The positions of the rows to draw: a fixed sample, where all would only make a blot."""
        count = len(self.spec.rows or ()) if self.spec else 0
        if count <= _MOST_POINTS:
            return np.arange(count)
        return np.sort(np.random.default_rng(0).choice(count, _MOST_POINTS, replace=False))

    @cached_property
    def rows(self) -> Rows | None:
        return self.spec.rows[self.sample] if self.spec and self.spec.rows else None

    @property
    def points(self) -> Floats:
        return self.projected(self.rows.x) if self.rows else np.zeros((0, 2))

    @property
    def sliced(self) -> bool:
        return len(self.axes) < len(self.held)

    @property
    def frame(self) -> Frame:
        inputs = [self.circuit.inputs[axis] for axis in self.axes]
        names = tuple(item.name for item in inputs)
        whole = tuple(item.type != "real" for item in inputs)
        return Frame(tuple(self.axes), self.opposites, names, whole, self.held, self.box)

    @cached_property
    def allowed(self) -> Floats:
        """The part of the box that is within the declared ranges, as a box in the unit square."""
        ends = self.box.copy()
        for n, axis in enumerate(self.axes):
            item = self.circuit.inputs[axis]
            if item.range and item.type != "bit":
                ends[:, n] = item.range
        return np.asarray(((ends - self.box[0]) / (self.box[1] - self.box[0])).clip(0, 1))

    def placed(self, shares: Floats) -> Floats:
        """Points of the unit square, as points of the box."""
        return np.asarray(self.box[0] + shares * (self.box[1] - self.box[0]))

    def projected(self, x: Floats) -> Floats:
        points = np.zeros((len(x), 2))
        points[:, : len(self.axes)] = x[:, self.axes]
        return points

    def full_inputs(self, points: Floats) -> Floats:
        """Whole inputs, from their coordinates along the axes."""
        x = np.tile(self.held, (len(points), 1))
        x[:, self.axes] = points[:, : len(self.axes)]
        for n, opposite in enumerate(self.opposites):
            if opposite is not None:
                x[:, opposite] -= points[:, n]
        return x

    def _batches(self, points: Floats) -> Iterator[Floats]:
        return map(self.full_inputs, np.array_split(points, 1 + len(points) * len(self.held) // _VALUES_AT_ONCE))

    def values(self, points: Floats) -> Floats:
        return np.concatenate([self.engine.values(x) for x in self._batches(points)])

    def answers(self, points: Floats) -> Ints:
        """For each point, a column with its class position or a column for each output's bit; or NO_CLASS."""
        if self.circuit.targets:
            return np.nan_to_num(self.values(points)[:, :MOST_PANELS], nan=NO_CLASS).astype(np.int64)
        return np.concatenate([self.engine.classify(x) for x in self._batches(points)])[:, None]

    def lines(self, planes: Floats) -> Floats:
        """Rows of weights and a bias, as linear functions (a, b, c) on the unit square."""
        origin = self.full_inputs(self.box[:1])[0]
        with np.errstate(all="ignore"):
            slopes = self.projected(planes)
            for n, opposite in enumerate(self.opposites):
                if opposite is not None:
                    slopes[:, n] -= planes[:, opposite]
            slopes *= self.box[1] - self.box[0]
            return np.column_stack([slopes, planes[:, :-1] @ origin + planes[:, -1]])

    @cached_property
    def first_lines(self) -> Floats:
        """The same for the first layer. A threshold unit that does not vary here is just on or off."""
        layer = self.circuit.layers[0]
        step = 1 + _VALUES_AT_ONCE // len(self.held)
        parts = (first_rows(self.circuit, slice(start, start + step)) for start in range(0, len(layer), step))
        lines = np.concatenate([self.lines(part) for part in parts])
        level = np.flatnonzero(~lines[:, :2].any(axis=1))
        if layer.threshold and len(level):  # the slice may lie in the plane itself, where only exact sums can tell
            outputs = self.engine.reference.signals(self.full_inputs(self.box[:1]))[1][0]
            lines[level, 2] = np.where(outputs[level] > 0, 1, -1)
        return lines

    def held_text(self, positions: Sequence[int]) -> str:
        """With no-break spaces, which keep each name beside its value."""
        inputs = self.circuit.inputs
        drawn = {inputs[axis].column for axis in self.axes}
        values: dict[str, str] = {}  # a column's number comes before its bits, and its gap last
        for n in positions:
            item = inputs[n]
            if item.is_number or (item.category and item.column in drawn):
                values[item.name] = written(self.held[n])
            elif self.held[n] == 1:
                values[item.column] = name(item.category[1]) if item.category else "missing"
            elif self.held[n]:
                values[item.name] = written(self.held[n])
            elif item.category:
                values.setdefault(item.column, "any other")
        return listing((f"{name(title)}\xa0=\xa0{value}" for title, value in values.items()), 16)

    def notes(self) -> list[str]:
        lines = []
        inputs = self.circuit.inputs
        for axis, opposite in zip(self.axes, self.opposites, strict=True):
            if opposite is not None and (category := inputs[opposite].category):
                lines.append(f"Where {name(inputs[axis].name)} is 0, {name(category[0])} is {name(category[1])}.")
        if held := self.held_text([n for n in range(len(self.held)) if n not in (*self.axes, *self.opposites)]):
            lines.append(f"A slice at {held}.")
            if self.rows:
                lines.append(
                    "The points are projected onto it, so a point's own answer may differ from the one beneath it."
                )
        for axis in self.axes:
            column = self.circuit.domain.columns[self.circuit.domain.sources[axis]]
            if self.rows and column.gaps and not column.categories:
                lines.append(f"A missing value in {name(column.name)} is drawn at {number(column.fill)}.")
        return lines + self.sample_notes()

    def sample_notes(self) -> list[str]:
        if self.rows and self.spec and self.spec.rows and len(self.rows) < len(self.spec.rows):
            return [f"{len(self.rows):,} of the {counted(len(self.spec.rows), 'point')} are drawn."]
        return []

    def output_notes(self) -> list[str]:
        count = len(self.circuit.targets)
        return [f"The first {MOST_PANELS} of {count:,} outputs."] if count > MOST_PANELS else []


def _opposite(circuit: Circuit, axis: int, free: list[int], held: Floats) -> int | None:
    """A row that lacks the category of an axis has another: the typical one, or else the first."""
    inputs = circuit.inputs
    if not inputs[axis].category:
        return None
    others = [n for n, item in enumerate(inputs) if n != axis and item.category and item.column == inputs[axis].column]
    typical = [n for n in others if held[n]]
    if not typical and circuit.domain.columns[circuit.domain.sources[axis]].others and not held[axis]:
        return None  # the typical row has a category without a bit
    return next((n for n in typical or others if n in free), None)


def _plane_box(given: ArrayLike, axes: int) -> Floats:
    try:
        corners = np.array(given, np.float64)
    except (TypeError, ValueError):
        corners = np.zeros(0)
    if corners.shape not in ((2, axes), (2, 2)):
        raise NetspecError("a picture's box is its lowest and its highest corner, with a number for each axis")
    box = np.array([[0.0, -1.0], [0.0, 1.0]])
    box[:, :axes] = corners[:, :axes]
    if not (np.isfinite(box).all() and (box[0] < box[1]).all()):
        raise NetspecError("a picture's box must be finite, and its second corner higher than its first on each axis")
    return box
