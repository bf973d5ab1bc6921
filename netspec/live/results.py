"""From the text of a spec to all that there is to say about it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from netspec.base.errors import Located, NetspecError, Place
from netspec.convert.specs import HOOKS, parse_spec
from netspec.model.report import Report
from netspec.model.spec import Spec
from netspec.network import Network, made
from netspec.read.language.document import Document
from netspec.read.language.hooks import Locate, beside
from netspec.read.source import Syntax

# An error leaves no network. A failure is a check that the network does not pass.
Severity = Literal["error", "failure", "notice"]


@dataclass(frozen=True)
class Finding:
    severity: Severity
    message: str
    help: str = ""
    place: Place | None = None  # it may be in another file, such as the spec's data
    other: Place | None = None  # the second of two places that disagree


@dataclass(frozen=True)
class Results:
    problems: tuple[Finding, ...]
    spec: Spec | None = None  # None if the text could not be read
    network: Network | None = None  # None if it could not be built, or was not asked for


def results(
    text: str, *, file: str = "<spec>", syntax: Syntax = "ns", build: bool = True, locate: Locate = beside
) -> Results:
    """Read the spec and, with `build`, compile it. Bad input raises nothing, and no file is written.

    `locate` gives the path of each file that the spec names, or refuses it.
    """
    spec = None
    try:
        spec = parse_spec(text, file=file, syntax=syntax, hooks=HOOKS._replace(locate=locate))
        network = made(spec) if build else None
    except NetspecError as error:
        return Results(errors(error), spec)
    report = network.report if network else Report(notices=spec.notices)
    return Results(tuple(_findings(report, Document(text, file))), spec, network)


def errors(error: NetspecError) -> tuple[Finding, ...]:
    return tuple(Finding("error", each.message, each.help, each.place, each.other) for each in error.problems)


def _findings(report: Report, document: Document) -> Iterator[Finding]:
    kinds: dict[Severity, tuple[str, ...]] = {"failure": report.failures, "notice": report.notices}
    for severity, messages in kinds.items():
        for message in messages:
            if isinstance(message, Located) and message.place.file == document.file:
                yield Finding(severity, message.message, place=_whole_line(document, message.place.line))
            else:
                yield Finding(severity, message)


def _whole_line(document: Document, line: int) -> Place:
    text = document.lines_of_text[line - 1]
    indent = len(text) - len(text.lstrip())
    return Place(document.file, line, indent + 1, max(1, len(text.strip())), text)
