"""Pictures of networks. This file is the way in, and loads matplotlib only when something is drawn."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from netspec.base.errors import NetspecError, Place, optional
from netspec.base.files import AnyPath, replacing
from netspec.model.circuit import Circuit
from netspec.model.report import Report, Trace
from netspec.model.spec import Spec
from netspec.pictures import scenes
from netspec.pictures.scenes.parts import BitmapScene, KarnaughScene, PlaneScene, RegressionScene

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each format, and the metadata that would make its bytes differ from run to run.
_FORMATS: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "png": {"Software": None},
    "pdf": {"CreationDate": None},
}
_RANDOM_ID = re.compile(rb'(?:(?<=id=")|(?<=href="#)|(?<=url\(#))(?:[hmp]|image|C[0-9a-f_]+_)[0-9a-f]{10}(?=[")])')


def _need_matplotlib() -> None:
    optional("matplotlib", "plot")


def format_of(path: AnyPath) -> str:
    """Refuse a picture that could not be written, before any work goes into it."""
    if (kind := os.path.splitext(path)[1][1:].lower()) not in _FORMATS:
        raise NetspecError("a picture's name must end in .svg, .png or .pdf", Place(os.fspath(path)))
    _need_matplotlib()
    return kind


def picture(
    circuit: Circuit,
    spec: Spec | None,
    method: str = "",
    *,
    network: bool = False,
    steps: bool = False,
    fictive: bool = False,
    axes: Sequence[str] = (),
    at: Mapping[str, float | str] | None = None,
) -> Figure:
    """The picture that the options of `plot` ask for."""
    if network and steps:
        raise NetspecError("ask for the network or for the steps, not both", help="the last step is the network")
    if network:
        return layers(circuit, fictive)
    if steps:
        return _steps(circuit, spec, axes, at, fictive)
    if fictive and (axes or at or not circuit.picture):
        advice = "ask for the network or the steps as well"
        raise NetspecError("this picture shows no thresholds, so it has no fictive input", help=advice)
    return answers(circuit, spec, axes, at, method, fictive)


def answers(
    circuit: Circuit,
    spec: Spec | None,
    axes: Sequence[str] = (),
    at: Mapping[str, float | str] | None = None,
    method: str = "",
    fictive: bool = False,
) -> Figure:
    """What the network computes, in the kind of picture that suits it. Naming `axes` or `at` asks for a slice."""
    _need_matplotlib()
    from netspec.pictures import grids, importance, regions, regression, style

    bits = {item.name for item in circuit.inputs if item.bit}
    if bits and bits.isdisjoint([*axes, *(at or ())]):
        scenes.held_bits(circuit.domain, at or {})  # which refuses a value that its word cannot hold
        circuit, spec = scenes.as_numbers(circuit, spec)
    scene = scenes.scene(circuit, spec, axes=axes, at=at, method=method, fine=True)
    if isinstance(scene, PlaneScene):
        figure = regions.draw(scene)
    elif isinstance(scene, RegressionScene):
        figure = regression.draw(scene)
    elif isinstance(scene, BitmapScene):
        figure = grids.bitmaps(scene, fictive)
    elif isinstance(scene, KarnaughScene):
        figure = grids.karnaugh(scene)
    else:
        figure = importance.draw(scene)
    return style.finished(figure)


def layers(circuit: Circuit, fictive: bool = False) -> Figure:
    """The network itself."""
    _need_matplotlib()
    from netspec.pictures import diagram, style

    return style.finished(diagram.draw(scenes.layout(circuit, fictive)))


def has_steps(circuit: Circuit, spec: Spec | None) -> bool:
    """Whether its steps show a whole design: points with classes, in a plane or on a line."""
    return bool(spec and spec.task == "points" and len(circuit.inputs) <= 2 and not circuit.picture)


def steps(circuit: Circuit, spec: Spec | None, method: str = "", fictive: bool = False) -> Figure:
    return picture(circuit, spec, method, steps=True, fictive=fictive)


def _steps(
    circuit: Circuit, spec: Spec | None, axes: Sequence[str], at: Mapping[str, float | str] | None, fictive: bool
) -> Figure:
    _need_matplotlib()
    from netspec.pictures import design, style

    if any(target.type == "real" for target in circuit.targets):
        advice = "draw its answers, or the network itself"
        raise NetspecError("the steps show classes or bits, and this network has real outputs", help=advice)
    scene = scenes.scene(circuit, spec, axes=axes, at=at, fine=True)
    if not isinstance(scene, PlaneScene):
        advice = "draw the network itself, or name two inputs as the axes of a slice"
        raise NetspecError("the steps are drawn in a plane, and these inputs are bits or a bitmap", help=advice)
    return style.finished(design.draw(scene, scenes.layout(circuit, fictive)))


def can_follow(circuit: Circuit) -> bool:
    """Whether the picture of a training shows its trace: a moving line needs a plane to move in."""
    real = any(target.type == "real" for target in circuit.targets)
    return len(circuit.layers) == 1 and len(circuit.inputs) == (1 if real else 2)


def training(circuit: Circuit, spec: Spec | None, report: Report, trace: Trace | None, fictive: bool = False) -> Figure:
    """The mistakes or the loss of each pass and, from a trace, the moving line."""
    _need_matplotlib()
    from netspec.pictures import learning, style

    if not report.history:
        advice = "netspec plot draws the result"
        raise NetspecError(f"method {report.method} made no passes here, so there is no training to draw", help=advice)
    states = scenes.updates(trace) if trace and can_follow(circuit) else ()
    return style.finished(learning.draw(circuit, spec, report, states, fictive))


def rendered(figure: Figure, kind: str) -> bytes:
    """The same figure gives the same bytes."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=160, metadata=_FORMATS[kind], bbox_inches="tight", facecolor="white")
    if kind != "svg":
        return buffer.getvalue()
    # matplotlib salts its ids at random, and the only switch for that is global.
    ids: dict[bytes, bytes] = {}
    return _RANDOM_ID.sub(lambda found: ids.setdefault(found[0], b"n%d" % len(ids)), buffer.getvalue())


def save(figure: Figure, path: AnyPath) -> None:
    data = rendered(figure, format_of(path))
    with replacing(path) as file:
        file.write(data)
