"""Any acyclic networkx graph as a circuit. docs/formats.md lists the attributes."""

from __future__ import annotations

import json
import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any

import networkx as nx
import numpy as np

from netspec.base import limits
from netspec.base.errors import NetspecError, counted, listing, nearest, require
from netspec.convert.description import (
    USUAL_KIND,
    items,
    joined_outputs,
    pair,
    plain,
    read_domain,
    read_readout,
    split_outputs,
    typed,
)
from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.layer import RESTING, Activation
from netspec.model.readout import NO_CLASS
from netspec.model.validation import fits_dtype
from netspec.numeric.exact import fraction, written

_USUAL_ACTIVATION: dict[str, Activation] = {
    "hyperplane": "sign",
    "and": "sign",
    "or": "sign",
    "perceptron": "sign",
    "gate": "step",
    "linear": "identity",
}
_SYNONYMS: dict[Activation, str] = {
    "sign": "sgn signum bipolar hardlims",
    "step": "heaviside hardlim unipolar binary threshold",
    "identity": "linear id none purelin",
    "relu": "rectifier poslin",
    "tanh": "tansig",
    "qrelu": "",
}
_ACTIVATIONS = {word: name for name, words in _SYNONYMS.items() for word in (name, *words.split())}

Attributes = dict[str, Any]
Number = float | Fraction  # a Fraction only where a float would lose digits


@dataclass
class _Node:
    id: Hashable
    attributes: Attributes
    kind: str
    activation: Activation
    bias: Number
    strict: bool
    weights: dict[Hashable, Number] = field(default_factory=dict)
    signal: int = -1


def from_graph(graph: nx.DiGraph) -> Circuit:
    require(isinstance(graph, nx.DiGraph), f"a networkx.DiGraph is needed, not a {type(graph).__name__}")
    depths = _depths(graph)
    nodes = {key: _node(graph, key) for key in graph}
    inputs = [node for node in nodes.values() if node.kind == "input"]
    require(inputs, "this graph has no inputs", 'give each input node kind="input"')
    groups: dict[tuple[int, str, str], list[_Node]] = {}
    for node in sorted((n for n in nodes.values() if n.kind != "input"), key=lambda n: depths[n.id]):
        groups.setdefault((depths[node.id], node.kind, node.activation), []).append(node)
    require(groups, "this graph has only inputs", "add a unit, with an edge from each input that it reads")
    for signal, node in enumerate(node for group in (inputs, *groups.values()) for node in group):
        node.signal = signal

    stated = {key: plain(value) for key, value in graph.graph.items() if value is not None}
    domain = read_domain({"inputs": list(_inputs(inputs)), "columns": _listed(stated.get("columns"))})
    builder = Builder(domain, "use a smaller graph")
    _add_layers(builder, list(groups.values()), nodes, _listed(stated.get("shapes")))
    taps, votes, fields = _answer(graph, [node for node in nodes.values() if node.kind != "input"], stated)
    picture = pair(_listed(stated.get("picture")), "the picture", int)
    fields |= {
        "label_column": stated.get("label_column"),
        "label_dtype": _label_dtype(fields["classes"], stated.get("label_dtype")),
        "temperature": stated.get("temperature", 1.0),
    }
    readout = read_readout(fields, np.array([node.signal for node in taps]), np.array(votes))
    readout = joined_outputs(readout, _stated_outputs(stated))
    return builder.finish(readout, picture if picture and math.prod(picture) == len(inputs) else None)


def _depths(graph: nx.DiGraph) -> dict[Hashable, int]:
    """Each node's stated layer, or as much deeper as its sources need."""
    depths: dict[Hashable, int] = {}
    try:
        for key in nx.topological_sort(graph):
            stated = plain(graph.nodes[key].get("layer"))
            least = 1 + max((depths[source] for source in graph.pred[key]), default=0)
            depths[key] = 0 if _is_input(graph, key) else max(least, stated if type(stated) is int else 0)
    except nx.NetworkXUnfeasible:
        cycle = listing(edge[0] for edge in nx.find_cycle(graph))
        raise NetspecError(f"this graph has a cycle, through {cycle}", help="remove one of its edges") from None
    return depths


def _attributes(graph: nx.DiGraph, scope: str, own: Attributes) -> Attributes:
    """Over the defaults that a GraphML file may declare."""
    defaults = graph.graph.get(f"{scope}_default")
    return {**defaults, **own} if defaults and isinstance(defaults, dict) else own


def _word(value: object) -> str:
    return "" if value is None else str(value).strip().lower()


def _is_input(graph: nx.DiGraph, key: Hashable) -> bool:
    attributes = _attributes(graph, "node", graph.nodes[key])
    if kind := _word(attributes.get("kind")):
        return kind == "input"
    passive = _ACTIVATIONS.get(_word(attributes.get("activation")) or "identity") == "identity"
    return passive and not graph.pred[key] and not plain(attributes.get("bias"))


def _node(graph: nx.DiGraph, key: Hashable) -> _Node:
    attributes = _attributes(graph, "node", graph.nodes[key])
    bias = _number(attributes, "bias", 0.0, key)
    kind = _word(attributes.get("kind"))
    word = _word(attributes.get("activation"))
    if _is_input(graph, key):
        passive = not bias and _ACTIVATIONS.get(word or "identity") == "identity" and not graph.pred[key]
        require(passive, f"node {key} is an input, so it can have no bias, activation or incoming edge")
        return _Node(key, attributes, "input", "identity", 0.0, False)
    activation = _ACTIVATIONS.get(word or _USUAL_ACTIVATION.get(kind or "perceptron", kind))
    if activation is None and word:
        raise NetspecError(f"node {key} has the unknown activation {word}", help=nearest(word, _SYNONYMS))
    if activation is None:
        advice = f"give it an activation ({listing(_SYNONYMS)}) or a usual kind ({listing(_USUAL_ACTIVATION)})"
        raise NetspecError(f"node {key} is of the unknown kind {kind}, and has no activation", help=advice)
    strict = _word(attributes.get("strict"))
    require(strict in ("", "false", "0", "true", "1"), f"strict must be true or false, at node {key}")
    if kind not in _USUAL_ACTIVATION:
        kind = str(attributes["kind"]) if kind else USUAL_KIND[activation]
    node = _Node(key, attributes, kind, activation, bias, strict in ("true", "1") and activation in RESTING)
    parallel = graph.is_multigraph()
    for source, found in graph.pred[key].items():
        edges = found.values() if parallel else (found,)
        weights = [_number(_attributes(graph, "edge", edge), "weight", 1.0, key, source) for edge in edges]
        if len(weights) > 1:
            weights = [_number({"weight": written(sum(map(_exact, weights), Fraction()))}, "weight", 0, key, source)]
        if weights[0]:
            node.weights[source] = weights[0]
    return node


def _number(attributes: Attributes, name: str, default: float, key: Hashable, source: Hashable = None) -> Number:
    """A weight or a bias, in full where `exact` still rounds to it, or it is itself a longer decimal."""
    value = attributes.get(name, default)
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        where = f"node {key}" if source is None else f"the edge from {source} to {key}"
        raise NetspecError(f"the {name} of {where} is not a finite number")
    if type(value) is float and "exact" not in attributes:
        return number
    if isinstance(value, Fraction) and 10**limits.PLACES % value.denominator == 0:
        value = written(value)
    for text in (attributes.get("exact"), plain(value)):
        try:
            full = Decimal(text) if isinstance(text, str | int | Decimal) else None
            if full is None or float(full) != number:
                continue
        except (ArithmeticError, ValueError):
            continue
        fits = int(full.as_tuple().exponent) >= -limits.PLACES
        require(fits, f"a {name} of node {key} has over {limits.PLACES:,} decimal places")
        return number if full == Decimal(repr(number)) else Fraction(full)
    return number


def _exact(number: Number) -> Fraction:
    return number if isinstance(number, Fraction) else fraction(number)


def _listed(value: Any) -> Any:
    """A list from any sequence, from JSON text, or from text with commas."""
    if isinstance(value := plain(value), str):
        try:
            found = json.loads(value)
        except (ValueError, RecursionError):
            found = None
        return found if isinstance(found, list) else [part.strip() for part in value.split(",")]
    if isinstance(value, dict | set) or not hasattr(value, "__iter__"):
        return None if value is None else [value]
    return [plain(item) for item in value]


def _inputs(nodes: list[_Node]) -> Iterator[Attributes]:
    taken = set()
    for node in nodes:
        name = str(node.id)
        while name in taken:  # 1 and "1" are two nodes
            name += "'"
        taken.add(name)
        lists = {key: _listed(node.attributes.get(key)) for key in ("range", "category", "bit")}
        yield {"name": name, "type": node.attributes.get("type", "real"), "gap": node.attributes.get("gap"), **lists}


def _add_layers(builder: Builder, groups: list[list[_Node]], nodes: dict[Hashable, _Node], shapes: Any) -> None:
    # Edges alone do not tell how far back a layer's columns of zeros went.
    known = shapes and len(shapes) == len(groups)
    for index, group in enumerate(groups):
        first = None
        match shapes[index] if known else None:
            case [int(count), int(columns)] if count == len(group) and columns <= builder.signals:
                first = builder.signals - columns
        builder.connect(
            group[0].kind,
            group[0].activation,
            units=[unit for unit, node in enumerate(group) for _ in node.weights],
            sources=[nodes[source].signal for node in group for source in node.weights],
            weights=[weight for node in group for weight in node.weights.values()],
            bias=[node.bias for node in group],
            strict=np.array([node.strict for node in group]),
            names=tuple(str(node.id) for node in group),
            first=first,
        )


def _marked(units: list[_Node]) -> list[tuple[_Node, int | None]]:
    """The units that have a `tap` or a `vote`, in the order of their taps, each with its vote."""
    found: list[tuple[float, _Node, int | None]] = []
    for node in units:
        if "tap" in node.attributes or "vote" in node.attributes:
            places, votes = (
                items(_listed(node.attributes.get(key)) or [], f"the {key} of node {node.id}", int)
                for key in ("tap", "vote")
            )
            for n in range(max(len(places), len(votes))):
                found.append((places[n] if n < len(places) else math.inf, node, votes[n] if n < len(votes) else None))
    return [(node, vote) for _, node, vote in sorted(found, key=lambda item: item[0])]


def _stated_outputs(stated: Attributes) -> list[Attributes]:
    return [item if isinstance(item, dict) else {"name": str(item)} for item in _listed(stated.get("outputs")) or []]


def _answer(graph: nx.DiGraph, units: list[_Node], stated: Attributes) -> tuple[list[_Node], list[int], Attributes]:
    """The output units, their votes, and the rule with its classes or outputs."""
    classes = _listed(stated.get("classes")) or []
    outputs = split_outputs(_stated_outputs(stated))
    marked = _marked(units)
    taps = [node for node, _ in marked] or [node for node in units if not graph.succ[node.id]]
    if not marked:
        by_name = {str(node.id): node for node in (units if outputs else taps)}
        names = [str(item.get("name")) for item in outputs] or list(map(str, classes))
        if names and by_name.keys() >= set(names) and (outputs or len(names) == len(taps)):
            taps = [by_name[name] for name in names]

    rule = _word(stated.get("rule")) or ("values" if outputs else _usual_rule(taps, bool(classes)))
    require(rule == "values" or not outputs, f"the readout {rule} picks a class, so there can be no outputs")
    if rule == "values":
        classes = []
    elif not classes:
        classes = [0, 1] if rule == "binary" else [_label(node.id) for node in taps]
        marked = []
    choices = outputs if rule == "values" else classes
    voted = [(node, vote) for node, vote in marked if vote is not None and choices]
    votes = [vote for _, vote in voted] or list(range(len(taps)))
    for node, vote in marked if voted else ():
        noun = "output" if rule == "values" else "class"
        advice = f"its vote is the position of its {noun}, from 0 to {len(choices) - 1}"
        lowest = NO_CLASS if rule == "largest" else 0
        require(vote is not None and lowest <= vote < len(choices), f"node {node.id} stands for no {noun}", advice)
    require(
        voted or not choices or len(choices) == len(taps) or rule == "binary",
        f"this graph has {counted(len(taps), 'output unit')} ({listing(node.id for node in taps)}) "
        f"for {counted(len(choices), 'output' if rule == 'values' else 'class')}",
        "give each output unit a vote: the position of its class or output",
    )
    if rule == "values":
        outputs = [
            {"name": str(node.id), "type": "bit" if node.activation in RESTING else "real"}
            | (outputs[vote] if outputs else {})
            for node, vote in zip(taps, votes, strict=True)
        ]
        votes = list(range(len(taps)))
    return taps, votes, {"rule": rule, "classes": classes, "outputs": outputs}


def _usual_rule(taps: list[_Node], has_classes: bool) -> str:
    if all(node.activation in RESTING for node in taps):
        return "only" if len(taps) > 1 else "binary"
    return "largest" if has_classes or len(taps) > 1 else "values"


def _label(key: Hashable) -> Any:
    return plain(key) if type(plain(key)) in (str, int, float, bool) else str(key)


def _label_dtype(classes: list[Any], stated: Any) -> str:
    types = {type(label).__name__ for label in classes}
    usual = {"int": "int64", "float": "float64", "bool": "bool"}.get(types.pop() if len(types) == 1 else "")
    name = typed(stated or usual or "object", "label_dtype", str)
    return name if fits_dtype(classes, name) else "object"
