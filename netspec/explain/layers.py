"""The steps that go through a network's units, layer by layer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from netspec.base.errors import counted
from netspec.explain.formulas import Formula, locate
from netspec.explain.step import MOST_LINES, MOST_TERMS, Block, Line, Math, Step, Table, first_groups, first_lines
from netspec.explain.working import Working
from netspec.export.tables.content import short_readout_note
from netspec.export.tables.terminal import aligned, table_cells
from netspec.model.circuit import Circuit

_PLANES = (
    "Each unit of the first layer has a plane, with the equation below. The unit fires where the left side of the "
    "equation is above 0. It also fires on the plane itself, unless it is marked strict."
)
_HALF_SPACES = (
    "A plane divides the inputs into two half-spaces. In these formulas, a unit's name stands for the half where it "
    'fires, and "not" before the name stands for the other half.'
)
_BISECTORS = (
    " The bisector of two points is the plane that is equally far from both. Its weights are in proportion to the "
    "difference of the points, and it passes through their midpoint."
)
_SCALED_BISECTORS = (
    " The bisector of two points is the plane that is equally far from both, here on standardised axes. Its weights "
    "are in proportion to the difference of the points, with a factor for each axis, and it passes through their "
    "midpoint."
)
_TERMS = (
    'A term is the name of a unit, with the weight 1, or a name after "not", with the weight -1. '
    "So each term adds 1 where it holds, and -1 where it does not."
)
_LEARNED_SITES = (
    "The method learned a measure of distance, and a few points that stand for the classes, called sites. "
    "They need not be points of the spec."
)


def unit_steps(working: Working, method: str) -> list[Step]:
    circuit = working.circuit
    if circuit.layers[0].kind != "hyperplane":
        plain = len(circuit.layers) == 1 or all(layer.kind == "gate" for layer in circuit.layers)
        return [net_inputs(working, method)] if plain else []
    steps = [_planes(working)]
    if all(layer.kind in ("and", "or") for layer in circuit.layers[1:]) and _is_logic(working):
        steps += [_half_spaces(circuit), *_ands(working, method), *_clusters(working), *_ors(working)]
    return steps


def weight_table(circuit: Circuit, fictive: bool) -> Step:
    rows, _, notes = table_cells(circuit, MOST_LINES, fictive=fictive)
    return Step("The layers", "", [Table(rows, aligned(rows)), "", *notes])


def meaning(circuit: Circuit, signal: int) -> str:
    """What follows the line of an output unit."""
    return f"  ({circuit.meanings[signal]})" if signal in circuit.meanings else ""


def _units(circuit: Circuit, kind: str | None = None) -> list[int]:
    spans = (range(*circuit.starts[n : n + 2]) for n, layer in enumerate(circuit.layers) if kind in (None, layer.kind))
    return [signal for span in spans for signal in span]


def _is_logic(working: Working) -> bool:
    """A table that was edited may call a unit AND that is none. Only the first units of a huge layer are tested."""
    starts = working.circuit.starts
    spans = (range(start, stop)[:1000] for start, stop in pairwise(starts[1:]))
    return all(working.is_logic(signal) for span in spans for signal in span)


def _listed(signals: Sequence[int], lines: Callable[[int], list[Line | None]]) -> list[Block]:
    """For each unit, the first of its lines, with the others under it."""

    def group(signal: int) -> Iterator[Line]:
        first, *details = filter(None, lines(signal))
        yield first
        yield from (line.under() for line in details)

    return first_groups(map(group, signals), len(signals), "unit")


def _sum_line(circuit: Circuit, signal: int, as_plane: bool) -> Line:
    position, unit = locate(circuit, signal)
    formula = Formula(circuit)
    pattern = "{}: {} = 0" if as_plane else "{} = {}"
    math = formula.math(pattern.format(formula.name(signal), formula.sum(signal)))
    return Line(math, "  (strict)" if circuit.layers[position].strict[unit] else "", meaning(circuit, signal))


def _planes(working: Working) -> Step:
    circuit = working.circuit
    found = working.found

    def lines(signal: int) -> list[Line | None]:
        short = len(circuit.layers[0].row(signal - circuit.starts[0])[0]) <= MOST_TERMS
        role = working.role(signal) or (working.behaviour(signal) if short else None)
        return [_sum_line(circuit, signal, as_plane=True), role, working.arithmetic(signal)]

    bisectors = _SCALED_BISECTORS if found.metric else _BISECTORS
    return Step("Planes", _PLANES + (bisectors if found.bisects else ""), _listed(range(*circuit.starts[:2]), lines))


def net_inputs(working: Working, method: str) -> Step:
    circuit = working.circuit
    intro: list[str | Math] = ["A unit's net input is its weighted sum plus its bias. ", short_readout_note(circuit)]
    if working.found.sites:
        axes = ", on standardised axes," if working.found.metric else ""
        intro.append(f" Each unit belongs to a point, and the unit of the nearest point{axes} is the largest.")
        if not axes:
            intro += [" This is because ", Math("|x - p|^2 = |x|^2 - 2 (p.x - |p|^2 / 2)"), " for a point ", Math("p")]
            intro += [", and ", Math("|x|^2"), " is the same for all of them."]
    elif method == "compact":
        intro.append(f" {_LEARNED_SITES} Each site has a unit, which is the largest where that site is the nearest.")

    def lines(signal: int) -> list[Line | None]:
        position, unit = locate(circuit, signal)
        layer = circuit.layers[position]
        short = layer.threshold and len(layer.row(unit)[0]) <= MOST_TERMS
        role = working.role(signal) or working.count(signal) or (working.behaviour(signal) if short else None)
        return [_sum_line(circuit, signal, as_plane=False), role, working.arithmetic(signal)]

    layers = (range(*circuit.starts[n : n + 2]) for n in range(min(len(circuit.layers), MOST_LINES)))
    return Step("Net inputs", Line(*intro), [block for signals in layers for block in _listed(signals, lines)])


def _half_spaces(circuit: Circuit) -> Step:
    def line(tap: int) -> Line:
        formula = Formula(circuit)
        return Line(formula.math(f"{formula.word(circuit.meanings[tap])} = {formula.logic(tap)}"))

    lines = first_lines(map(line, circuit.taps.tolist()), len(circuit.taps), "class")
    return Step("Half-spaces", _HALF_SPACES, lines)


def _ands(working: Working, method: str) -> list[Step]:
    found = working.found
    signals = _units(working.circuit, "and")
    title = "AND units"
    intro = "An AND unit fires where all the terms of its formula hold."
    if found.sites:
        title = "Cells"
        axes = ", on the standardised axes" if found.metric else ""
        intro = f"The Voronoi cell of a point holds the inputs nearer to it than to any other point{axes}. {intro}"
    elif found.members and method == "hulls":
        title = "Clusters"
        intro = f"Each class is split into clusters whose convex hulls do not meet, and each has a unit. {intro}"
    elif method == "compact":
        title = "Cells"
        cell = "Each unit fires where its own site, or one of a few sites of the same class, is the nearest."
        intro = f"{_LEARNED_SITES} {cell} {intro}"

    def lines(signal: int) -> list[Line | None]:
        return [working.role(signal), _logic_line(working, signal), working.arithmetic(signal)]

    blocks = _listed(signals, lines) + _left_out(working)
    return [Step(title, f"{intro} {_TERMS}", blocks, minor=True)] if signals else []


def _logic_line(working: Working, signal: int) -> Line:
    line = working.logic(signal) or working.behaviour(signal)
    return Line(*line.pieces[:-1], meaning(working.circuit, signal))  # a formula by itself takes no full stop


def _left_out(working: Working) -> list[Block]:
    found = working.found
    sites = {tuple(found.points[site]) for own in found.sites.values() for site in own}
    others = [n for n, point in enumerate(found.points) if tuple(point) not in sites] if sites else []
    if not others:
        return []
    return [f"Left out of the diagram, and so within the cells of other points: {working.points(others)}."]


def _clusters(working: Working) -> list[Step]:
    found = working.found
    by_class: dict[int, list[str]] = {}
    for cluster in found.clusters:
        by_class.setdefault(found.classes[cluster[0]], []).append(working.names(cluster))

    def line(position: int) -> str:
        clusters = by_class[position]
        shown = "; ".join(clusters[:MOST_TERMS]) + ("; ..." if len(clusters) > MOST_TERMS else "")
        return f"{working.circuit.classes[position]} has {counted(len(clusters), 'cluster')}: {shown}."

    intro = "A cluster is a group of cells of one class that are joined to one another by shared boundaries."
    lines = first_lines(map(line, sorted(by_class)), len(by_class), "class")
    return [Step("Clusters", intro, lines, minor=True)] if lines else []


def _ors(working: Working) -> list[Step]:
    signals = _units(working.circuit, "or")
    intro = "An OR unit fires where any of its terms holds."
    if working.found.members:
        intro += " Each class has one, which reads the units of that class."
    blocks = _listed(signals, lambda signal: [_logic_line(working, signal), working.arithmetic(signal)])
    return [Step("OR units", intro, blocks, minor=True)] if signals else []
