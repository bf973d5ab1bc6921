"""Opening any file that holds a network."""

from __future__ import annotations

import io
import os
import re
from typing import Literal

from netspec.base.errors import NetspecError, Place, located
from netspec.base.files import AnyPath, open_input, read_text
from netspec.convert.tables.wording import CSV_HEADINGS
from netspec.model.circuit import Circuit
from netspec.model.report import Report

Kind = Literal["saved", "ONNX", "CSV", "JSON", "Markdown", "LaTeX", "DOT", "GraphML"]

_HEAD = 1 << 12
_BY_NAME: dict[str, Kind] = {
    ".npz": "saved",
    ".onnx": "ONNX",
    ".tex": "LaTeX",
    ".dot": "DOT",
    ".gv": "DOT",
    ".graphml": "GraphML",
}
_MAP_KEY = r'"(features|geometry|coordinates)"\s*:\s*[\[{]'
_TABLE_KEYS = (  # a program may have sorted the keys, so any of these may come first
    r'"notes"\s*:\s*\[\s*"A unit',
    r'"label_dtype"\s*:',
    r'"columns"\s*:\s*\[\s*\{[^{}]*"gaps"',
    r'"layers"\s*:\s*\[\s*\{[^{}]*"units"\s*:\s*\[',
)
# These kinds share their extensions with data, so they are known by their first bytes.
_BY_CONTENT: dict[Kind, str] = {
    "CSV": r"(?i)[\s,;]*" + "".join(rf"(?=.*\b{heading}\b)" for heading in CSV_HEADINGS),
    "JSON": rf"(?s)\s*\{{(?!.*{_MAP_KEY}).*({'|'.join(_TABLE_KEYS)})",
    "Markdown": r"(?s)\s*# Weight table\b|.*^## Inputs\s+\| *input *\| *type *\|",
}
_AS_EDITED = "nothing was checked: this file can be edited, so what was proved of its network is not kept"


def network_kind(path: AnyPath) -> Kind | None:
    """Which kind of network a file holds, or None if it may be a spec or data. A pipe is known only by its name."""
    name = os.fspath(path)
    by_name = _BY_NAME.get(os.path.splitext(name)[1].lower())
    if not os.path.isfile(name):
        return by_name
    with open_input(name) as file:
        head = file.read(_HEAD)
    if head.startswith(b"PK\x03\x04") and b"header.npy" in head[:68]:
        return "saved"
    text = head.decode("utf-8-sig", errors="replace")
    return by_name or next((kind for kind, start in _BY_CONTENT.items() if re.match(start, text, re.MULTILINE)), None)


def load(path: AnyPath) -> tuple[Circuit, Report]:
    """A saved network, a feed-forward ONNX model, or a weight table or graph that netspec wrote."""
    name = os.fspath(path)
    by_name: dict[str, Kind] = {".csv": "CSV", ".json": "JSON", ".md": "Markdown"}  # their readers say what is amiss
    kind = network_kind(name) or by_name.get(os.path.splitext(name)[1].lower(), "saved")
    if kind == "saved":
        from netspec.convert import storage

        return storage.load(name)
    with located(Place(name)):
        if kind != "ONNX":
            return _table(kind, name), Report(notices=(_AS_EDITED,), facts={"imported_from": kind})
        from netspec.convert.from_onnx.model import read_onnx

        with open_input(name) as file:
            return read_onnx(file.read())


def _table(kind: Kind, name: str) -> Circuit:
    if kind == "GraphML":
        return _graphml(name)
    from netspec.convert.tables import csv_table, documents, dot, json_table

    readers = {
        "CSV": csv_table.read,
        "JSON": json_table.read,
        "Markdown": documents.read_markdown,
        "LaTeX": documents.read_latex,
        "DOT": dot.read,
    }
    return readers[kind](read_text(name), name)


def _graphml(name: str) -> Circuit:
    import networkx

    from netspec.convert.from_graph import from_graph

    with open_input(name) as file:
        content = file.read()
    try:
        graph = networkx.read_graphml(io.BytesIO(content))
    except Exception as error:  # the XML parser and networkx raise many types between them
        raise NetspecError(f"this is not GraphML: {error}") from error
    return from_graph(graph)
