"""The `readout` statement: the rule that turns output units into an answer, and the labels of the classes."""

from __future__ import annotations

import re
from dataclasses import replace

from netspec.base.errors import nearest
from netspec.model.readout import RULES, Label, Readout
from netspec.read.language.document import Document
from netspec.read.language.syntax import ReadoutCall, Value, Word, as_float

OPTIONS = {
    "classes": "classes = (A, B, C)",
    "label": "label = species",
    "type": "type = int64",
    "temperature": "temperature = 1.5",
}


def declared_readout(document: Document, statement: ReadoutCall, base: Readout) -> Readout:
    """`base`, with the rule and the options that the statement gives."""
    name = statement.call.name
    rule = next((rule for rule in RULES if rule == name.text), None)
    if rule is None:
        raise document.fatal(f"there is no readout {name.text}", name.span, nearest(name.text, RULES))
    options: dict[str, list[Word]] = {}
    for key, value in statement.call.options:
        if key.text not in OPTIONS:
            document.report(f"a readout has no option {key.text}", key.span, nearest(key.text, OPTIONS))
        elif key.text in options:
            document.report(f"the option {key.text} is set twice", key.span, "keep one of them")
        elif words := _words(key.text, value):
            options[key.text] = words
        else:
            document.report(f"this is not a valid value for {key.text}", key.span, f"write {OPTIONS[key.text]}")

    readout = replace(base, rule=rule)
    if "classes" in options:
        labels = tuple(_label(word) if "type" in options else word.text for word in options["classes"])
        if len(set(map(str, labels))) < len(labels):
            raise document.fatal("a class is listed twice", statement.span, "list each class once")
        readout = replace(readout, classes=labels, label_dtype="object")
    if "type" in options:
        readout = replace(readout, label_dtype=options["type"][0].text)
    if "label" in options:
        readout = replace(readout, label=options["label"][0].text)
    if "temperature" in options:
        readout = replace(readout, temperature=as_float(options["temperature"][0].text))
    return readout


def _words(option: str, value: Value) -> list[Word]:
    """Empty if the value does not suit the option."""
    if isinstance(value, Word):
        return [value] if option != "temperature" or value.kind == "number" else []
    words = [word for word in value if isinstance(word, Word)]
    return words if option == "classes" and len(words) == len(value) else []


def _label(word: Word) -> Label:
    """A label as Python is to hand it back."""
    if word.kind == "number":
        return int(word.text) if re.fullmatch(r"[-+]?[0-9]{1,400}", word.text) else as_float(word.text)
    if word.kind == "name" and word.text in ("true", "false"):
        return word.text == "true"
    return word.text
