"""What each picture holds, apart from how it is drawn. This needs only numpy, so it also runs in a browser."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from numpy.typing import ArrayLike

from netspec.model.circuit import Circuit
from netspec.model.spec import Spec
from netspec.model.unfolding import unfolded
from netspec.pictures.scenes.bits import bitmap_scene, karnaugh_scene
from netspec.pictures.scenes.columns import importance_scene
from netspec.pictures.scenes.fits import regression_scene
from netspec.pictures.scenes.network import layout
from netspec.pictures.scenes.parts import Scene
from netspec.pictures.scenes.plane import plane_scene
from netspec.pictures.scenes.tiling import widened
from netspec.pictures.scenes.training import after, updates
from netspec.pictures.scenes.view import View
from netspec.pictures.scenes.whole_words import as_numbers, held_bits

__all__ = ["after", "as_numbers", "held_bits", "layout", "scene", "updates"]


def scene(
    circuit: Circuit,
    spec: Spec | None,
    *,
    axes: Sequence[str] = (),
    at: Mapping[str, float | str] | None = None,
    box: ArrayLike | None = None,
    method: str = "",
    fine: bool = False,
) -> Scene:
    """What the network computes, in the kind of picture that suits it. Naming `axes` or `at` asks for a slice.

    `box` is the `frame.box` of an earlier scene, and keeps its window. `fine` spends more time, for print.
    """
    if circuit.has_words:
        at = held_bits(circuit.domain, at or {})
        circuit = circuit.bitwise
        spec = spec and spec.bitwise
    sliced = bool(axes or at)
    columns = circuit.domain.columns
    fits_a_plane = len(columns) <= 2 and all(len(column.categories) <= 2 for column in columns)
    if method == "auto" and spec and spec.rows and not (sliced or fits_a_plane or circuit.picture):
        return importance_scene(circuit, spec.rows)
    flat = unfolded(circuit)  # the axes are in the columns' own units
    encoded = spec and spec.encoded(flat.domain)
    if flat.picture and not sliced:
        return bitmap_scene(flat, encoded)
    view = View.of(flat, encoded, axes, at or {}, circuit.domain.quantisers, box)
    if any(target.type == "real" for target in flat.targets):
        return regression_scene(view, sliced, fine)
    if len(flat.inputs) > 2 and all(item.type == "bit" for item in flat.inputs) and not axes and flat.domain.decodable:
        return karnaugh_scene(view)
    return plane_scene(widened(view) if box is None else view, circuit, spec, fine)
