"""A report's facts in words. Programs read the facts themselves, so what explains them is added only here."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from netspec.base.errors import listing

_MOST_OUTPUTS = 10
_HEADINGS = {"fit": "model", "rule": "training rule"}
_NOTES = {
    "sites": "points that stand for the classes; the nearest one gives the answer",
    "rms_error": "root mean square, on the given rows",
    "max_error": "the most that is allowed on any given row",
    "worst_error": "the largest on any given row",
    "wrong_before": "rows that were wrong before this training",
}
_VALUE_NOTES = {
    ("form", "layers"): "planes, then AND units, then OR units",
    ("form", "winner"): "one layer, whose largest unit gives the class",
    ("separability", "none"): "no single layer can get every row right",
    ("separability", "linear"): "one layer can get every row right, if its largest unit gives the class",
    ("separability", "strong"): "a plane separates each class from all the rest",
    ("gate_count", "best found"): "fewer gates may be possible",
}
_RAMP = "(a ramp is flat on one side of some value of a column, and a straight slope on the other)"
# These facts have an item for each output, which goes on a line of its own.
_LEADS = {
    "threshold": ["one gate on the inputs can compute each of these outputs:"],
    "not_threshold": [
        "no one gate on the inputs can compute these outputs, because rows where the output",
        "is 1 (on) add up, input by input, to the same totals as rows where it is 0 (off):",
    ],
}


def fact_lines(facts: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """A heading and a text for each line. A line that continues the one before has an empty heading."""
    for name, value in facts.items():
        heading = _HEADINGS.get(name, name.replace("_", " "))
        for text in _texts(name, value):
            yield heading, text
            heading = ""


def _texts(name: str, value: object) -> list[str]:
    if name in _LEADS and isinstance(value, list | tuple):
        items = [f"  {item}" for item in value[:_MOST_OUTPUTS]]
        if len(value) > _MOST_OUTPUTS:
            items.append(f"  ... and {len(value) - _MOST_OUTPUTS:,} more")
        return [*_LEADS[name], *items]
    text = _value_text(value)
    if name == "fit" and "ramps" in text.split(", "):
        return [text, _RAMP]
    note = _NOTES.get(name) or _VALUE_NOTES.get((name, text))
    return [f"{text} ({note})" if note else text]


def _value_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return listing(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
