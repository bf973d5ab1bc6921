"""What runs in the worker processes. Each function hands back small, plain values."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from netspec.base.errors import NetspecError, Place, counted, listing
from netspec.live import summary
from netspec.live.results import Finding, results
from netspec.model.domain import Column
from netspec.model.spec import Rows
from netspec.network import Network
from netspec.numeric.exact import written
from netspec.read.dialect import Dialect
from netspec.read.language.document import Document
from netspec.read.language.hooks import beside
from netspec.read.language.spelling import quoted
from netspec.read.language.syntax import Assertion, Listed, Row, Span, stated_rows
from netspec.read.source import Syntax, statements_of

QUICK_BYTES = 1_000_000  # a larger file is read only when the typing pauses
QUICK_ROWS = 2_000  # a data file with more is fitted only when the spec is saved
_TRACED_UNITS = 200  # the hover on a point lists the units that fire, in a network of up to so many
_TRACED_POINTS = 2_000


@dataclass(frozen=True)
class Facts:
    """What the compiled network says."""

    summary: str = ""
    classes: dict[str, str] = field(default_factory=dict)
    points: list[tuple[Span, str]] = field(default_factory=list)
    verdicts: list[tuple[Span, str]] = field(default_factory=list)  # on each assertion, in the order of the text


@dataclass(frozen=True)
class Outcome:
    problems: tuple[Finding, ...]
    readable: bool = False
    slow_to_fit: bool = False
    facts: Facts = field(default_factory=Facts)


@dataclass(frozen=True)
class Contents:
    """The names that a data file or a network file brings into a spec."""

    header: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    classes: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    units: tuple[str, ...] = ()


class _LargeFile(Exception):
    pass


def warm_up() -> None:
    results("A = {(0, 0)} B = {(1, 1)}")


def _locate(spec_file: str, name: str, most_bytes: float = np.inf) -> str:
    path = beside(spec_file, name)
    if os.path.isfile(path):
        if os.path.getsize(path) > most_bytes:
            raise _LargeFile
    elif os.path.exists(path) and not os.path.isdir(path):  # reading would wait for ever, or eat the editor's messages
        raise NetspecError("the editor does not read from a pipe or a device", Place(path), "name an ordinary file")
    return path


def quick_check(text: str, file: str, syntax: Syntax) -> Outcome | None:
    """None if the text is right as far as a large file that it names."""
    try:
        return check(text, file, syntax, build=False, most_bytes=QUICK_BYTES)
    except _LargeFile:
        return None


def check(text: str, file: str, syntax: Syntax, build: bool, most_bytes: float = np.inf) -> Outcome:
    found = results(text, file=file, syntax=syntax, build=build, locate=partial(_locate, most_bytes=most_bytes))
    spec = found.spec
    slow_to_fit = bool(spec and spec.from_data and len(spec.rows or ()) > QUICK_ROWS)
    facts = _facts(found.network, Document(text, file), syntax) if found.network else Facts()
    return Outcome(found.problems, spec is not None, slow_to_fit, facts)


def _facts(network: Network, document: Document, syntax: Syntax) -> Facts:
    spec = network.spec
    assert spec is not None
    statements = statements_of(document, syntax)
    expects = [row for each in statements if isinstance(each, Listed) and each.keyword == "expect" for row in each.rows]
    points = [*_points(network, stated_rows(statements), spec.rows), *_points(network, expects, spec.expects)]
    assertions = [each for each in statements if isinstance(each, Assertion)]
    verdicts = sorted(
        (each.span, f"{'empty' if proof['empty'] else proof['verdict']}: {proof['claim']}\n{proof['detail']}".strip())
        for each, proof in zip(assertions, network.report.proofs, strict=True)
    )
    return Facts(summary.as_text(network), _classes(network, spec.rows), points, verdicts)


def _points(network: Network, stated: Sequence[Row], rows: Rows | None) -> list[tuple[Span, str]]:
    if not rows or len(rows) != len(stated):  # a method may leave rows out, and then the two cannot be paired
        return []
    texts = [f"the network gives {_answer(network, answer)}" for answer in network.engine.answers(rows.x).tolist()]
    circuit = network.circuit
    if circuit.units <= _TRACED_UNITS and len(rows) <= _TRACED_POINTS:
        names = np.array(circuit.signal_names[len(circuit.inputs) :])
        thresholds = np.concatenate([np.full(len(layer), layer.threshold) for layer in circuit.layers])
        allowed = np.flatnonzero(circuit.domain.allows(rows.x))
        if thresholds.any() and len(allowed):
            signals = np.hstack(network.engine.reference.signals(circuit.domain.encode(rows.x[allowed]))[1:])
            for row, fires in zip(allowed, (signals > 0) & thresholds, strict=True):
                texts[row] += f"\nunits that fire: {listing(names[fires], 30) or 'none'}"
    return [(row.point.span, text) for row, text in zip(stated, texts, strict=True)]


def _answer(network: Network, answer: Any) -> str:
    if not network.targets:
        return network.circuit.readout.class_text(answer)
    if np.isnan(answer).any():
        return "no answer"
    return listing(f"{target.name} = {written(value)}" for target, value in zip(network.targets, answer, strict=True))


def _classes(network: Network, rows: Rows | None) -> dict[str, str]:
    if not network.classes:
        return {}
    circuit = network.circuit
    wrong = network.engine.mark(rows).wrong if rows else None
    texts = {}
    for position, label in enumerate(network.classes):
        lines = []
        if rows and wrong is not None:
            own = rows.y == position
            lines.append(f"{counted(int(own.sum()), 'row')}, {int(wrong[own].sum()):,} wrong")
        if circuit.rule != "binary" and len(taps := circuit.taps[circuit.votes == position]):
            lines.append(f"output units: {listing(circuit.signal_names[tap] for tap in taps)}")
        texts[str(label)] = "\n".join(lines)
    return texts


def contents(file: str, keyword: str, name: str, options: tuple[tuple[str, str], ...] = ()) -> Contents:
    """Of the file that a `data` or a `network` statement names. The rest of the spec may be half typed."""
    statement = f"{keyword} {quoted(name)}" + "".join(f" {option} {quoted(value)}" for option, value in options)
    spec = results(statement, file=file, build=False, locate=_locate).spec
    header = _header(file, name, dict(options)) if keyword == "data" else ()
    if spec is None:
        return Contents(header, tuple(map(Column, header)))
    return Contents(
        header,
        spec.domain.columns,
        tuple(map(str, spec.classes)),
        tuple(output.name for output in spec.outputs),
        spec.network.signal_names[len(spec.inputs) :] if spec.network else (),
    )


def _header(file: str, name: str, options: dict[str, str]) -> tuple[str, ...]:
    from netspec.read.tables.files import open_table

    with suppress(NetspecError):
        has_header = {"true": True, "false": False}.get(options.get("header", "").lower())
        dialect = Dialect(None, options.get("delimiter"), options.get("decimal"), has_header)
        with open_table(_locate(file, name), dialect) as table:
            return tuple(table.names[n] for n in table.columns)
    return ()
