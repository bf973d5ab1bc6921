"""The files that a spec names: `data` and `network`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from netspec.base.errors import NetspecError
from netspec.model.circuit import Circuit
from netspec.model.complete_rows import complete_domain
from netspec.model.spec import Method, Spec
from netspec.read.dialect import Dialect
from netspec.read.language.document import Document
from netspec.read.language.hooks import Hooks
from netspec.read.language.syntax import Data, NetworkFile, Span


def with_data(
    document: Document,
    spec: Spec,
    data: Data,
    hooks: Hooks,
    *,
    untyped: Collection[str],
    encoding: str | None,
    method: Method | None,
    group: str | None,
) -> Spec:
    """The spec of the data file, read with the inputs and outputs that are declared."""
    from netspec.read.data import read_data

    given = {key: words[0] for key, words in data.options.items() if words and key != "ignore"}
    for key, first in given.items():
        for extra in data.options[key][1:]:
            document.report(f"a data file has only one {key}", extra.span, "keep one", first.span)
    if "label" in given and spec.outputs:
        advice = "keep label to predict a class, or outputs to predict values"
        raise document.fatal("a label cannot be mixed with declared outputs", given["label"].span, advice)
    texts = {key: word.text for key, word in given.items()}
    header = texts["header"].lower() if "header" in texts else None
    if header not in (None, "true", "false"):
        advice = "write true if a row names the columns, and false if none does"
        raise document.fatal("header must be true or false", given["header"].span, advice)
    has_header = None if header is None else header == "true"
    try:
        found = read_data(
            hooks.locate(document.file, data.file.text),
            label=texts.get("label"),
            ignore=tuple(word.text for word in data.options["ignore"]),
            columns=spec.domain.columns,
            untyped=untyped,
            outputs=spec.outputs,
            weight=texts.get("weight"),
            group=group,
            dialect=Dialect(encoding, texts.get("delimiter"), texts.get("decimal"), has_header),
            gates=method is not None and method.name == "gates",
        )
    except NetspecError as error:
        raise _at_statement(document, error, data.span) from None
    return replace(found, picture=spec.picture) if complete_domain(found).inputs == spec.inputs else found


def read_network(document: Document, statement: NetworkFile, hooks: Hooks) -> tuple[Circuit, str]:
    """The network, and the path of its file."""
    try:
        path = hooks.locate(document.file, statement.file.text)
        return hooks.load_network(path), path
    except NetspecError as error:
        raise _at_statement(document, error, statement.span) from None


def _at_statement(document: Document, error: NetspecError, span: Span) -> NetspecError:
    """A file's problems, with those that have no line of their own placed at the statement that names the file."""
    for problem in error.problems:
        if not (problem.place and problem.place.line):
            message = f"{problem.place.file}: {problem.message}" if problem.place else problem.message
            advice = problem.help or "check the statement; a file name is relative to the spec's folder"
            problem = replace(problem, message=message, place=document.place(span), help=advice)
        document.problems.append(problem)
    return document.error()
