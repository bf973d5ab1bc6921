"""The files that the page offers: every export, the saved network, pictures and the explanation."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from netspec.export.formats import FORMATS, PRECISIONS
from netspec.network import Network

_PRECISIONS = {".h": PRECISIONS, ".onnx": PRECISIONS[:2], ".v": ("float64", "int", "int8")}
_TITLES = {
    ".h": "C header",
    ".onnx": "ONNX model",
    ".ns": "network as a spec",
    ".blif": "BLIF netlist",
    ".v": "Verilog module",
}


class _Download(NamedTuple):
    ending: str  # of the file's name
    write: Callable[[Network, Path], object]


def _downloads() -> dict[str, _Download]:
    found = {"saved network (.npz)": _Download(".npz", Network.save)}
    for extension, form in FORMATS.items():
        ending = "_network.ns" if extension == ".ns" else extension  # the spec itself has the plain name
        precisions = _PRECISIONS.get(extension, PRECISIONS[:1])
        for precision in precisions:
            is_named = len(precisions) > 1 and (extension, precision) != (".v", "float64")  # which is only the default
            title = f"{_TITLES.get(extension, form.what)} ({extension}{f', {precision}' if is_named else ''})"
            found[title] = _Download(ending, partial(Network.export, precision=precision))
    found["picture (.svg)"] = _Download(".svg", Network.plot)
    found["diagram (.svg)"] = _Download("_network.svg", partial(Network.plot, network=True))
    for extension in (".html", ".md", ".tex"):
        found[f"explanation ({extension})"] = _Download(f"_explained{extension}", _explain)
    return found


def _explain(network: Network, path: Path) -> None:
    network.explain().save(path)


def choices() -> list[str]:
    return list(_downloads())


def write(network: Network, folder: Path, request: dict[str, Any]) -> tuple[Path, Sequence[str]]:
    """The file, and what there is to say about it."""
    ending, writer = _downloads()[request["choice"]]
    stem = re.sub(r"\W", "_", request["name"].partition(".")[0], flags=re.ASCII)[:60] or "net"
    path = folder / (stem + ending)
    remarks = writer(network, path)
    return path, remarks if isinstance(remarks, tuple) else ()
