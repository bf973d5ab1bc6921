"""Findings, as the marks that an editor shows."""

from __future__ import annotations

import re

from lsprotocol import types

from netspec.base.errors import Place
from netspec.editor.questions import line_of
from netspec.editor.text import Text
from netspec.live.results import Finding, Severity
from netspec.read.language.syntax import Span

_SEVERITIES: dict[Severity, types.DiagnosticSeverity] = {
    "error": types.DiagnosticSeverity.Error,
    "failure": types.DiagnosticSeverity.Error,
    "notice": types.DiagnosticSeverity.Hint,
}


def diagnostic(finding: Finding, text: Text, uri: str) -> types.Diagnostic:
    def is_here(place: Place) -> bool:
        return place.file == text.document.file and 0 < place.line <= len(text.document.lines_of_text)

    def related(place: Place, message: str) -> types.DiagnosticRelatedInformation:
        here = is_here(place)
        location = types.Location(uri, text.range(text.span(place))) if here else line_of(place.file, place.line)
        return types.DiagnosticRelatedInformation(location, message)

    place = finding.place
    message = finding.message
    others = []
    if place and is_here(place):
        span = text.span(place)
    elif place and place.file != text.document.file:
        span = _statement(text, "data", "network")
        message = f"{place}: {message}"
        others.append(related(place, finding.message))
    elif finding.severity == "notice":
        span = _statement(text, "data", "network", "method")
    else:
        span = _statement(text, "method", "data", "network")
    if finding.other:
        others.append(related(finding.other, "the other one is here"))
    return types.Diagnostic(
        text.range(span),
        f"{message}\nhelp: {finding.help}" if finding.help else message,
        _SEVERITIES[finding.severity],
        source="netspec",
        related_information=others or None,
    )


def _statement(text: Text, *keywords: str) -> Span:
    """For a finding with no place here: the first of these keywords that starts a line, or else the first word."""
    for word in (*keywords, r"\w+"):
        if found := re.search(rf"(?m)^[ \t]*({word})\b", text.document.text):
            return found.span(1)
    return 0, 0
