"""`assert` and `require`."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from netspec.base.errors import NetspecError, listing
from netspec.model.circuit import Circuit
from netspec.model.conditions import ALWAYS, Answer, Claim, Signal, in_order
from netspec.model.readout import Label, Output, bitwise_outputs
from netspec.model.words import word_and_bit
from netspec.read.language.document import plain
from netspec.read.language.expressions import Reader
from netspec.read.language.scope import Scope
from netspec.read.language.spelling import spelt
from netspec.read.language.sums import all_of
from netspec.read.language.syntax import Assertion, Operation, unbracketed

_STRING_OR_GAP = r"""("(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')|(?:\s|#.*)++"""


def claim_scope(scope: Scope, classes: Sequence[Label], outputs: Sequence[Output], network: Circuit | None) -> Scope:
    """The scope with the answer, the outputs, and the units of a network that will stay as it is."""
    bits = {output.name: output.type == "bit" for output in bitwise_outputs(outputs)}
    barred = scope.barred | {
        str(label): (f"{label} is a class, and not a condition", f"write answer == {spelt(str(label))}")
        for label in classes
    }
    if outputs:
        advice = f"call an output by its name: {listing(spelt(output.name) for output in outputs)}"
        barred["answer"] = ("this network has outputs, and no class to be its answer", advice)
    named = {name: condition for name, condition in scope.named.items() if name not in bits}
    # A word keeps its name, though a unit that netspec has named may have it too.
    words = {parts[0] for name in (*scope.domain.positions, *bits) if (parts := word_and_bit(name))}
    units = {name: fires for name, fires in (_units(network) if network else {}).items() if name not in words}
    signals = ChainMap(bits, units)
    scope = replace(scope, bit_signals={name for name, is_bit in bits.items() if is_bit})
    return replace(scope, named=named, signals=signals, classes=classes, barred=barred, in_claim=True)


@contextmanager
def advice_on_quotes(text: str, names: Iterable[str]) -> Iterator[None]:
    """Where a claim fails and holds a name such as `Temp (C)` without quotes, that is the likely cause."""
    try:
        yield
    except NetspecError as error:
        unquoted = re.sub(_STRING_OR_GAP, " ", text)
        # Numbers, reserved words and bits such as a[0] mean something without quotes too.
        odd = (name for name in names if not re.fullmatch(r"[A-Za-z_]\w*(\[\d+])*|[-+\d.]+", name, re.ASCII))
        if bare := [name for name in odd if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", unquoted)]:
            first, *rest = error.problems
            advice = f"a name with spaces or signs needs quotes: {spelt(max(bare, key=len))}"
            raise NetspecError([replace(first, help=advice), *rest]) from None
        raise


def _units(network: Circuit) -> dict[str, bool]:
    """Each unit's name, and whether it has a threshold."""
    thresholds = (layer.threshold for layer in network.layers for _ in range(len(layer)))
    return dict(zip(network.signal_names[len(network.inputs) :], thresholds, strict=True))


def read_claim(scope: Scope, assertion: Assertion) -> Claim:
    document = scope.document
    reported = len(document.problems)
    body = unbracketed(assertion.condition)
    parts = body.parts if isinstance(body, Operation) and body.operators[0] == "implies" else (body,)
    *premises, conclusion = map(Reader(scope).condition, parts)
    text = plain(assertion.text or document.text[slice(*assertion.span)])
    claim = Claim(
        re.sub(_STRING_OR_GAP, lambda match: match[1] or " ", text).strip(),
        all_of(premises) if premises else ALWAYS,
        conclusion,
        document.place(assertion.span),
        required=assertion.keyword == "require",
    )
    if claim.required and len(document.problems) == reported:
        _check_requirement(scope, claim, assertion)
    return claim


def _check_requirement(scope: Scope, claim: Claim, assertion: Assertion) -> None:
    parts = in_order([claim.premise, claim.conclusion])
    signal = next((part for part in parts if isinstance(part, Signal)), None)
    advice = "to have this proved, write assert"
    if not scope.classes:
        return  # a bound on an output, which the compiler looks into
    if signal:
        message = f"require can read the inputs and the answer, but not the unit {signal.name}"
    elif not any(isinstance(part, Answer) for part in parts):
        message = "this require says nothing about the answer"
        example = spelt(str(scope.classes[0]))
        advice = f"say which classes may win: ... implies answer != {example}; to limit an input, declare its range"
    else:
        return
    scope.document.report(message, assertion.span, advice)
