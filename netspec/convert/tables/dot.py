"""The Graphviz graph that netspec writes: a node for each signal, and a group of one rank for each layer."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from netspec.base.errors import NetspecError, Place
from netspec.convert.tables.answers import Mark, circuit_of, read_marks
from netspec.convert.tables.details import read_details
from netspec.convert.tables.table import Number, Table, Unit, Weight, number
from netspec.convert.tables.wording import DETAILS, FICTIVE_NODE
from netspec.model.circuit import Circuit

_STRING = r'"(?:[^"\\]|\\.)*"'
_ID = rf"(?:{_STRING}|-?[\w.]+)"
_ATTRIBUTE = re.compile(rf"({_ID})\s*=\s*({_ID})", re.DOTALL)
_STATEMENT = re.compile(
    rf"""//.*?$ | /\*.*?\*/ | digraph\s*{_ID}?\s*\{{ | \}} | ; | {_ID}\s*=\s*{_ID}
    | \{{\s*rank\s*=\s*same\b(?P<rank>[^{{}}]*)\}}
    | (?P<node>{_ID}) (?:\s*->\s*(?P<head>{_ID}))? (?:\s*\[(?P<attributes>(?:{_STRING}|[^\]"])*)\])?
    | (?P<other>\S)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_OWN = "netspec reads the graphs that it wrote, with edits in the same form"


class _Item(NamedTuple):
    attributes: dict[str, str]
    place: Place

    @property
    def label(self) -> list[str]:
        return self.attributes.get("label", "").split("\n")


def read(text: str, file: str) -> Circuit:
    nodes: dict[str, _Item] = {}
    edges = []
    ranks = []
    for match, place in _statements(text, file):
        item = _Item({_plain(k): _plain(v) for k, v in _ATTRIBUTE.findall(match["attributes"] or "")}, place)
        if match["other"]:
            raise NetspecError("cannot read this statement", place, _OWN)
        if match["rank"] is not None:
            ranks.append([_plain(key) for key in re.findall(_ID, match["rank"])])
        elif match["head"]:
            edges.append((_plain(match["node"]), _plain(match["head"]), item))
        elif match["node"]:
            nodes.setdefault(_plain(match["node"]), item).attributes.update(item.attributes)
    if "graph" not in nodes or not ranks:
        raise NetspecError("this graph does not state a network", Place(file), _OWN)
    pieces = re.findall(rf"^\s*// {DETAILS}(.*)", text, re.MULTILINE)
    table = Table(notes=nodes["graph"].label, details=read_details(pieces, Place(file)))
    layers = {key: depth for depth, rank in enumerate(ranks) for key in rank}
    signals = {key: node for key, node in nodes.items() if key not in ("graph", "node", "edge")}
    # A node of this name that is in a layer is an ordinary signal.
    fictive = None if FICTIVE_NODE in layers else signals.pop(FICTIVE_NODE, None)
    if fictive and number(fictive.label[0], fictive.place) != -1:
        raise NetspecError("the fictive input must be -1", fictive.place, "change the weights of its edges instead")
    units = {}
    marks = []
    for key, node in signals.items():
        if key not in layers:
            raise NetspecError(f"node {key} is in no layer", node.place, "add it to a group {rank=same; ...}")
        if layers[key]:
            units[key], mark = _unit(key, node, layers[key])
            marks.append(mark)
        else:
            table.inputs.append((node.label[0].strip() or key, " ".join(node.label[1:]) or "real", node.place))
    for tail, head, edge in edges:
        is_threshold = fictive is not None and tail == FICTIVE_NODE
        if (tail not in signals and not is_threshold) or head not in units:
            raise NetspecError("an edge must go from an input or a unit to a unit", edge.place)
        weight = _number(edge.attributes.get("w"), edge.label[0], "w", edge.place)
        if is_threshold:
            units[head].set_constant("threshold", weight, edge.place)
        else:
            units[head].weights.append(Weight(signals[tail].label[0].strip() or tail, weight, edge.place))
    table.units = list(units.values())
    read_marks(table, marks)
    return circuit_of(table)


def _statements(text: str, file: str) -> Iterator[tuple[re.Match[str], Place]]:
    matches = list(_STATEMENT.finditer(text))
    line = 1
    for match, (start, stop) in zip(matches, pairwise([0, *(each.start() for each in matches)]), strict=True):
        line += text.count("\n", start, stop)
        yield match, Place(file, line)


def _plain(word: str) -> str:
    if not word.startswith('"'):
        return word
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], word[1:-1]).replace("&amp;", "&")


def _unit(key: str, node: _Item, layer: int) -> tuple[Unit, Mark]:
    """The label has the name, the activation, and lines such as `bias -2` and `class S1`."""
    if len(node.label) < 2:
        raise NetspecError(f"the label of node {key} needs a name and an activation", node.place, _OWN)
    name, activation, *rest = (line.strip() for line in node.label)
    stated = {word: value.strip() for word, _, value in (line.partition(" ") for line in rest)}
    kind = node.attributes.get("kind", "perceptron")
    unit = Unit(name, layer, kind, activation.removeprefix("strict "), activation.startswith("strict "), node.place)
    if "bias" in node.attributes or "bias" in stated:
        unit.bias = _number(node.attributes.get("bias"), stated.get("bias", ""), "bias", node.place)
    return unit, Mark(name, stated.get("class", stated.get("output", "")), stated.get("order", ""), node.place)


def _number(full: str | None, label: str, attribute: str, place: Place) -> Number:
    """A number is in an attribute and in the label. After an edit of only one, neither can be trusted."""
    value = number(label if full is None else full, place)
    if label and "..." not in label and number(label, place) != value:
        raise NetspecError(f"the label says {label}, and {attribute} says {full}", place, "make them the same")
    return value
