"""A network from a file, with the names, types, ranges and classes that the spec gives it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from netspec.base.errors import NetspecError, counted, listing, nearest
from netspec.model.circuit import Circuit
from netspec.model.domain import Column, Domain, Input
from netspec.model.layer import Digits
from netspec.model.readout import Output
from netspec.numeric.exact import Bools, written
from netspec.read.language.declarations import Inputs, Picture
from netspec.read.language.document import Document
from netspec.read.language.readouts import declared_readout
from netspec.read.language.syntax import Declaration, ReadoutCall, Span

_NARROWNESS = ("real", "int", "bit")


def with_inputs(document: Document, circuit: Circuit, given: Inputs) -> Circuit:
    """Declarations go by name, or else rename all of the inputs x1, x2... in order."""
    domain = circuit.domain
    names = list(given.domain.positions)
    is_numbered = list(domain.positions) == list(Domain.numbered(len(domain.columns)).positions)
    renames = is_numbered and len(names) == len(domain.columns) and not set(names) <= domain.positions.keys()
    columns = dict(zip(domain.positions, domain.columns, strict=True))  # by the names that they had
    reported = len(document.problems)
    for position, (column, item) in enumerate(zip(given.domain.columns, given.items, strict=True)):
        old = domain.columns[position].name if renames else column.name
        if old in columns:
            columns[old] = _narrowed(document, replace(columns[old], name=column.name), column, item)
            continue
        advice = nearest(old, domain.positions)
        if is_numbered:
            advice = f"to rename its inputs, declare all {len(columns):,} in order; or use the names {listing(columns)}"
        document.report(f"the network has no input {old}", item.name.span, advice)
    if len(document.problems) > reported:
        raise document.error()
    inputs = [_input(item, columns[item.column]) for item in domain.inputs]
    narrow = Domain(tuple(columns.values()), tuple(item for item in inputs if item))
    if not narrow.inputs:
        raise document.fatal("the network reads none of these values", given.items[0].name.span, "allow more of them")
    picture = given.picture if renames and len(narrow.inputs) == len(names) else None
    return _reading_only(circuit, np.array([item is not None for item in inputs]), narrow, picture)


def _narrowed(document: Document, old: Column, new: Column, item: Declaration) -> Column:
    """A name alone changes nothing. With a type or a range, it allows gaps only if it says so."""
    if not (item.type or item.ranges or item.gaps):
        return old
    if old.width or new.width:
        if old != new:
            message = f"in the network, {old.name} is {old.declaration}"
            document.report(message, item.name.span, "a word cannot be narrowed or made here, so declare it the same")
        return old
    if old.categories and item.type:
        narrow = replace(old, categories=new.categories, others=new.others, gaps=new.gaps)
        fits = bool(new.categories) and (old.others or not (new.others or set(new.categories) - set(old.categories)))
        # A category that the list leaves out cannot be "another" too, since the network tells those apart.
        fits = fits and not (new.others and set(old.categories) - set(new.categories))
    elif old.categories or new.categories:
        narrow = old
        fits = not (new.categories or item.ranges) and old.gaps
    else:
        narrow = replace(old, type=new.type if item.type else old.type, range=new.range or old.range, gaps=new.gaps)
        low, high = narrow.bounds
        is_inside = old.bounds[0] <= low and high <= old.bounds[1]
        fits = is_inside and _NARROWNESS.index(narrow.type) >= _NARROWNESS.index(old.type)
        holds_fill = low <= old.fill <= high and (narrow.type == "real" or old.fill % 1 == 0)
        restates_fill = item.gaps and item.gaps.fill and new.fill != old.fill
        if old.gaps and new.gaps and (restates_fill or not holds_fill):
            message = f"the network reads a missing value in {old.name} as {written(old.fill)}"
            document.report(
                message, item.name.span, "declare it so that it allows that number, or allow no missing values"
            )
    if not fits or (new.gaps and not old.gaps):
        message = f"this allows values that the network does not: there, {old.name} is {old.declaration}"
        document.report(message, item.name.span, "a spec can only narrow the inputs of a network")
    return narrow


def _input(item: Input, column: Column) -> Input | None:
    """The input, for its column as that now is. None if it is always 0 there."""
    if item.category:
        return (
            replace(item, category=(column.name, item.category[1])) if item.category[1] in column.categories else None
        )
    if item.bit:
        return column.bit_inputs[item.bit[1]]
    if item.gap is not None:
        return replace(item, gap=column.name) if column.gaps else None
    assert column.type != "category"
    return Input(column.name, column.type, column.range)


def _reading_only(circuit: Circuit, kept: Bools, domain: Domain, picture: Picture | None) -> Circuit:
    """The circuit on a domain that has only some of its inputs."""
    if kept.all():
        return replace(circuit, domain=domain, picture=picture or circuit.picture)
    layers = list(circuit.layers)
    signals = np.append(kept, np.ones(circuit.units, bool))
    for position, layer in enumerate(layers):
        columns = np.flatnonzero(signals[circuit.first_source(position) : circuit.starts[position]])
        digits = layer.digits and Digits(layer.digits.wholes[:, [*columns, -1]], layer.digits.places)
        layers[position] = replace(layer, weights=layer.weights[:, columns], digits=digits)
    readout = replace(circuit.readout, taps=circuit.taps - np.count_nonzero(~kept))
    return Circuit(domain, tuple(layers), readout)


def with_outputs(document: Document, circuit: Circuit, declared: dict[Output, Span]) -> Circuit:
    """Declared outputs rename the network's own, in order. Their types stay."""
    span = next(iter(declared.values()))
    if len(declared) != len(circuit.targets):
        has = counted(len(circuit.targets), "output") if circuit.targets else "classes, and no outputs"
        raise document.fatal(f"the network has {has}", span, "name each output in order, or leave outputs out")
    if {output.name for output in declared} == {output.name for output in circuit.targets}:
        return circuit
    targets = tuple(replace(old, name=new.name) for old, new in zip(circuit.targets, declared, strict=True))
    return replace(circuit, readout=replace(circuit.readout, targets=targets))


def with_readout(document: Document, circuit: Circuit, statement: ReadoutCall) -> Circuit:
    """A readout renames the classes in order, or makes a class of each output."""
    base = circuit.readout
    if any(base.widths) and statement.call.name.text != "values":
        raise document.fatal("a word cannot be a class", statement.span, "leave the readout out")
    if circuit.targets and statement.call.name.text != "values":
        base = replace(base, classes=tuple(output.name for output in circuit.targets), targets=())
    readout = declared_readout(document, statement, base)
    count = 2 if circuit.targets and readout.rule == "binary" else len(base.classes)
    if len(readout.classes) != count:
        message = f"this names {counted(len(readout.classes), 'class')}, and the network has {count:,}"
        raise document.fatal(message, statement.span, "name each of them, in order: classes = (A, B)")
    try:
        return replace(circuit, readout=readout)
    except NetspecError as error:
        advice = f"the network's own readout is {circuit.rule}; for real outputs, use largest"
        raise document.fatal(error.problems[0].message, statement.span, advice) from None
