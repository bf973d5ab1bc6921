"""The way in: a spec's text, a spec file or a data file, to a Spec."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from netspec.base.errors import NetspecError, Place
from netspec.base.files import AnyPath, read_text
from netspec.model.circuit import Circuit
from netspec.model.conditions import Claim
from netspec.model.domain import Domain
from netspec.model.readout import Label, Output
from netspec.model.spec import Method, Spec
from netspec.read.dialect import DETECT, Dialect
from netspec.read.language.declarations import declared_method
from netspec.read.language.document import Document
from netspec.read.language.hooks import NO_HOOKS, Hooks
from netspec.read.language.meaning import MethodCheck, interpret
from netspec.read.language.ns import parse_ns, parse_piece
from netspec.read.language.syntax import Assertion, Statement

Syntax = Literal["ns", "yaml"]

SYNTAXES: dict[str, Syntax] = {".ns": "ns", ".yaml": "yaml", ".yml": "yaml"}


def parse_spec(
    text: str,
    *,
    file: str = "<spec>",
    syntax: Syntax = "ns",
    encoding: str | None = None,
    group: str | None = None,
    check_method: MethodCheck | None = None,
    hooks: Hooks = NO_HOOKS,
) -> Spec:
    """A data file that the spec names is read from beside `file`, in `encoding`."""
    document = Document(text, file)
    return interpret(document, statements_of(document, syntax), encoding, check_method, hooks, group)


def statements_of(document: Document, syntax: Syntax) -> list[Statement]:
    if syntax == "yaml":
        from netspec.read.language.yaml_spec import parse_yaml

        return parse_yaml(document)
    if syntax != "ns":
        raise NetspecError(f"there is no syntax {syntax}", help="choose ns or yaml")
    return parse_ns(document)


def read_source(
    path: AnyPath,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    outputs: Sequence[Output] = (),
    weight: str | None = None,
    group: str | None = None,
    dialect: Dialect = DETECT,
    method: str | None = None,
    check_method: MethodCheck | None = None,
    hooks: Hooks = NO_HOOKS,
) -> Spec:
    """A spec, known by its extension, or a data file standing in for one. `method` is the one that will be used."""
    file = os.fspath(path)
    syntax = SYNTAXES.get(os.path.splitext(file)[1].lower())
    if syntax is None:
        from netspec.read.data import read_data

        gates = (method or "").partition("(")[0].strip() == "gates"
        return read_data(
            path,
            label=label,
            ignore=tuple(ignore),
            outputs=tuple(outputs),
            weight=weight,
            group=group,
            dialect=dialect,
            gates=gates,
        )
    if label is not None or ignore or outputs or weight is not None:
        raise NetspecError(
            "columns can be chosen only for a data file, and this is a spec",
            Place(file),
            'choose them in the spec: data "rows.csv" label species ignore year',
        )
    if given := [name for name in dialect.given if name != "encoding"]:
        advice = 'a spec gives it with its data file: data "rows.csv" delimiter ";" decimal "," header false'
        raise NetspecError(f"the option {given[0]} is for a data file, and this is a spec", Place(file), advice)
    text = read_text(path, dialect.encoding)
    return parse_spec(
        text, file=file, syntax=syntax, encoding=dialect.encoding, group=group, check_method=check_method, hooks=hooks
    )


def parse_claim(text: str, circuit: Circuit, origin: str = "--assert", spec: Spec | None = None) -> Claim:
    """One assertion about a network that exists, as it would follow the word `assert`. `spec` is what it came from."""
    # The inner signals of a BLIF file are often named as netspec's gates are, and must not be taken for them.
    units = None if spec is not None and spec.kind == "BLIF" else circuit
    return _claim(Document(text, origin), circuit.domain, circuit.classes, circuit.targets, units)


def parse_spec_claim(text: str, spec: Spec, origin: str = "--assert") -> Claim:
    """The same about a spec that is not built, and so has no units to name."""
    return _claim(Document(text, origin), spec.domain, spec.classes, spec.outputs, None)


def _claim(
    document: Document, domain: Domain, classes: Sequence[Label], outputs: Sequence[Output], units: Circuit | None
) -> Claim:
    from netspec.read.language.claims import advice_on_quotes, claim_scope, read_claim
    from netspec.read.language.scope import Scope

    with advice_on_quotes(document.text, [*domain.positions, *map(str, classes), *(own.name for own in outputs)]):
        condition = parse_piece(document, document.text, "condition")
        scope = claim_scope(Scope(document, domain.bitwise), classes, outputs, units)
        claim = read_claim(scope, Assertion("assert", condition, condition.span))
        if document.problems:
            raise document.error()
    return replace(claim, place=None)


def parse_method(text: str, file: str = "--method") -> Method:
    """A method as the `method` statement has it: `compact(tolerance = auto)`."""
    document = Document(text, file)
    method = declared_method(document, parse_piece(document, document.text, "method"))
    if document.problems:
        raise document.error()
    return method
