"""Networks over bits: weights as bitmaps, and Karnaugh maps."""

from __future__ import annotations

import numpy as np

from netspec.model.circuit import Circuit
from netspec.model.readout import NO_CLASS
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Ints
from netspec.pictures.scenes.parts import BitmapScene, Example, Filter, KarnaughScene
from netspec.pictures.scenes.view import View
from netspec.pictures.scenes.words import MOST_PANELS, name, number
from netspec.pictures.window import first_rows

_MOST_EXAMPLES = 16
_MOST_UNITS = 32
_MOST_BITS = 8


def bitmap_scene(circuit: Circuit, spec: Spec | None) -> BitmapScene:
    """The spec's pictures, and each first unit's weights in the same shape."""
    shape = circuit.picture
    assert shape is not None
    rows = spec.rows if spec else None
    examples = []
    examples_title = "The pictures"
    darkest = 1.0
    if rows:
        for row in _examples(circuit, rows).tolist():
            wanted = str(circuit.classes[rows.y[row]]) if circuit.classes else ", ".join(map(number, rows.y[row]))
            examples.append(Example(row, wanted, rows.x[row].reshape(shape)))
        if len(examples) < len(rows):
            examples_title += f": {len(examples)} of {len(rows):,}"
        darkest = float(rows.x.max()) or 1.0

    filters = []
    for signal, unit in enumerate(first_rows(circuit, slice(_MOST_UNITS)), circuit.starts[0]):
        meaning = f": {circuit.meanings[signal]}" if signal in circuit.meanings else ""
        filters.append(
            Filter(signal, circuit.signal_names[signal] + meaning, unit[:-1].reshape(shape), float(unit[-1]))
        )
    layer = circuit.layers[0]
    which = f"the first {len(filters)} of {len(layer):,}" if len(filters) < len(layer) else "the"
    noun = "units" if len(layer) > 1 else "unit"
    filters_title = f"The weights of {which} {name(layer.kind)} {noun}"
    return BitmapScene(shape, examples_title, tuple(examples), darkest, filters_title, tuple(filters))


def _examples(circuit: Circuit, rows: Rows) -> Ints:
    """The rows to show. The first picture of each class is chosen before the second of any."""
    if not circuit.classes:
        return np.arange(min(len(rows), _MOST_EXAMPLES))
    earlier_of_class = [(rows.y[:n] == rows.y[n]).sum() for n in range(min(len(rows), 2000))]
    return np.sort(np.argsort(earlier_of_class, kind="stable")[:_MOST_EXAMPLES])


def _gray_code(bits: int) -> tuple[str, ...]:
    """Every string of so many bits, in an order in which neighbours differ in one."""
    return tuple(f"{n ^ (n >> 1):0{bits}b}"[:bits] for n in range(1 << bits))


def karnaugh_scene(view: View) -> KarnaughScene:
    """Every answer in a table whose neighbouring cells differ in one bit."""
    circuit = view.circuit
    free = [n for n, item in enumerate(circuit.inputs) if item.name not in view.given][:_MOST_BITS]
    names = tuple(circuit.inputs[n].name for n in free)
    half = len(free) // 2
    down_codes = _gray_code(half)
    across_codes = _gray_code(len(free) - half)
    x = np.tile(view.held, (1 << len(free), 1))
    x[:, free] = [list(map(int, row + column)) for row in down_codes for column in across_codes]
    found = view.engine.values(x) if circuit.targets else view.engine.classify(x)[:, None]
    found = np.nan_to_num(found, nan=NO_CLASS).astype(np.int64)[:, :MOST_PANELS]
    others = [n for n in range(len(circuit.inputs)) if n not in free]
    notes = [f"A slice at {view.held_text(others)}."] if others else []
    return KarnaughScene(
        down=names[:half],
        across=names[half:],
        down_codes=down_codes,
        across_codes=across_codes,
        free=tuple(free),
        held=view.held,
        classes=tuple(map(str, circuit.classes or (0, 1))),
        titles=tuple(target.name for target in circuit.targets[:MOST_PANELS]) or ("",),
        tables=found.T.reshape(-1, len(down_codes), len(across_codes)),
        notes=(*notes, *view.output_notes()),
    )
