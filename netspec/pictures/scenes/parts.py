"""What a picture holds, as plain values. Whoever draws it needs no geometry of their own.

A polygon is an array (corners, 2), anticlockwise and not closed. Segments are an array (segments, 2 ends, 2).
An *answer* is a class position, an output's bit, or NO_CLASS. A *signal* is a position in `Circuit.signal_names`.
"""

from __future__ import annotations

from dataclasses import dataclass

from netspec.analysis.effects import Curve, Effects
from netspec.numeric.exact import Floats, Ints
from netspec.pictures.scenes.raster import Grid


@dataclass(frozen=True, eq=False)
class Frame:
    """The flat piece of the input space that is shown."""

    axes: tuple[int, ...]  # the positions of the one or two inputs that vary
    opposites: tuple[int | None, ...]  # for an axis that is a category: the input that falls from 1 as it rises
    names: tuple[str, ...]  # of the axes
    whole: tuple[bool, ...]  # for each, whether it takes only whole numbers
    held: Floats  # a value for every input; those of the axes mean nothing
    box: Floats  # the lowest and the highest corner. One axis is drawn as a band, from y = -1 to 1

    @property
    def sliced(self) -> bool:
        return len(self.axes) < len(self.held)


@dataclass(frozen=True, eq=False)
class Region:
    """Where one answer is given. Its convex pieces do not overlap: fill them as one path, and no seams show."""

    answer: int
    polygons: tuple[Floats, ...]


@dataclass(frozen=True, eq=False)
class Panel:
    """The answers for the classes, or for one bit output: as `regions` and `borders`, or else as a `raster`."""

    title: str  # the output's name, or empty
    labels: Ints  # the answer that each point should get; NO_CLASS where any will do
    regions: tuple[Region, ...]
    borders: Floats  # the segments at which the answer changes
    raster: Grid | None  # square, from corner to corner of the box
    present: tuple[int, ...]  # the answers that occur


@dataclass(frozen=True, eq=False)
class Hull:
    answer: int
    corners: Floats  # of the class's points as drawn; there may be only one or two


@dataclass(frozen=True, eq=False)
class Mean:
    answer: int
    point: Floats


@dataclass(frozen=True, eq=False)
class Plane:
    """A unit of the first layer, whose net input is 0 along a line that crosses the box."""

    signal: int
    name: str
    line: Floats  # its two ends, on the box
    normal: Floats  # its weights along the axes, scaled: they point to the side where it fires
    side: Floats  # that side, as a polygon
    edges: Floats  # the segments of the line that bound a cell, or at which an answer changes


@dataclass(frozen=True, eq=False)
class Cell:
    """Where a later unit fires, or where a linear unit is the largest."""

    signal: int
    name: str
    polygons: tuple[Floats, ...]  # convex pieces
    convex: bool  # it is a cell proper: an AND of planes or a winner's, in one piece. An OR's region is not
    answer: int | None  # the first panel's, if that is the same all over it
    site: int | None  # the spec's row whose Voronoi cell this is


@dataclass(frozen=True, eq=False)
class PlaneScene:
    """Classes or bits over one or two inputs. The steps of a design are `points`, `hulls`, `cells` and `panels`."""

    frame: Frame
    classes: tuple[str, ...]  # the name of each answer: "0" and "1" for bits
    points: Floats  # (points, 2)
    rows: Ints  # each point's position among the spec's rows
    hulls: tuple[Hull, ...]
    panels: tuple[Panel, ...]  # one for classes, or one for each bit output
    planes: tuple[Plane, ...]
    cells: tuple[Cell, ...]
    thresholds: int  # how many planes the first layer has, in the box or not; 0 unless they are threshold units
    unseen: tuple[str, ...]  # the names of those that do not cross the box
    voronoi: bool  # the cells are those of the points, or of the means
    means: tuple[Mean, ...]  # of the classes, if the cells are theirs
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Fit:
    """One real output. `values` is a curve along the axis, or a grid by row upwards; NaN where there is no answer."""

    title: str
    values: Floats | None  # evenly spaced, from edge to edge of the box. None: draw `answers` against `targets`
    targets: Floats  # for each point
    answers: Floats  # the network's, for each point


@dataclass(frozen=True, eq=False)
class RegressionScene:
    frame: Frame
    points: Floats  # (points, 2)
    rows: Ints
    fits: tuple[Fit, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Example:
    row: int
    title: str
    pixels: Floats


@dataclass(frozen=True, eq=False)
class Filter:
    """A unit of the first layer, with its weights in the bitmap's shape."""

    signal: int
    title: str
    weights: Floats
    bias: float


@dataclass(frozen=True, eq=False)
class BitmapScene:
    shape: tuple[int, int]  # rows and columns
    examples_title: str
    examples: tuple[Example, ...]
    darkest: float  # the largest pixel of any row
    filters_title: str
    filters: tuple[Filter, ...]


@dataclass(frozen=True, eq=False)
class KarnaughScene:
    down: tuple[str, ...]  # the names of the bits that choose a row of the table
    across: tuple[str, ...]
    down_codes: tuple[str, ...]  # their values in each row, such as "01"
    across_codes: tuple[str, ...]
    free: tuple[int, ...]  # the positions of those inputs, `down` first
    held: Floats  # a value for every input
    classes: tuple[str, ...]
    titles: tuple[str, ...]  # of each bit output; one empty title for classes
    tables: Ints  # answers, by title, row and column
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class ImportanceScene:
    """Which columns matter, the most important first."""

    measure: str  # what a bar measures
    names: tuple[str, ...]
    losses: tuple[float, ...]  # the length of each bar
    texts: tuple[str, ...]  # the same, written
    curves: tuple[Curve, ...]  # for the first few columns
    answers: tuple[int, ...]  # the classes or outputs whose curves are worth drawing
    answer_names: tuple[str, ...]
    height: str  # what a curve measures
    own_scales: bool  # the curves are too unlike to share a scale
    notes: tuple[str, ...]
    effects: Effects  # the measurements behind all this, with their circuit and rows


Scene = PlaneScene | RegressionScene | BitmapScene | KarnaughScene | ImportanceScene


@dataclass(frozen=True, eq=False)
class Node:
    """An input or a unit. A fictive input of -1 has a negative signal, which is another for each layer."""

    signal: int
    name: str
    x: float
    y: float
    bias: float | None  # None for an input
    caption: str  # to write under it, such as "b = −1.5"
    meaning: str | None  # the class or output that it stands for
    inner: bool  # edges leave it, so its meaning goes above it and not to its right


@dataclass(frozen=True, eq=False)
class Box:
    """The signals from `first` up to `stop`, which are too many to draw. `x` and `y` are its centre."""

    first: int
    stop: int
    x: float
    y: float
    width: float
    height: float
    lines: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Title:
    x: float
    y: float
    text: str
    activation: str


@dataclass(frozen=True, eq=False)
class Edge:
    """A weight, or a bundle of them to or from a box. A box is named by its first signal."""

    source: int
    target: int
    weight: float | None  # None for a bundle
    route: Floats  # points from centre to centre, close enough to be joined by straight lines
    strength: float | None  # from 0 to 1, where the line's width has to show the weight's size
    label: str  # empty if the weight is not written
    spot: tuple[float, float] | None  # the label's centre


@dataclass(frozen=True, eq=False)
class Layout:
    """The network itself. Lengths are inches at 10-point text, and y points up."""

    box: Floats  # the lowest and the highest corner, with room for names and titles but not for the notes
    radius: float  # of a node
    names_beside: bool  # the inputs' names are too long for their nodes, and go to the left
    nodes: tuple[Node, ...]
    boxes: tuple[Box, ...]
    titles: tuple[Title, ...]
    edges: tuple[Edge, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Update:
    """A state of a training. The first is the start, which no row caused."""

    number: int  # 0 at the start
    weights: Floats  # for each unit, its weights and then its bias
    row: int | None  # the position among the spec's rows of the one that caused it
    epoch: int  # the pass, from 1; 0 at the start
    step: int | None  # the position of its line in `Trace.rows`
