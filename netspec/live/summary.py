"""What `compile` prints about a network."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from typing import Any

from netspec.base.errors import counted, listing, printable
from netspec.model.domain import Column
from netspec.model.facts import fact_lines
from netspec.model.footprint import TARGETS
from netspec.model.report import Report
from netspec.network import Network
from netspec.numeric.exact import point_text

_LISTED_CATEGORIES = 4
_KINDS = {"and": "AND", "or": "OR"}
_VERDICTS = {"holds": "proved", "violated": "VIOLATED", "unknown": "UNKNOWN"}
_ESTIMATES = ("expected_accuracy", "baseline_accuracy", "expected_rms_error", "baseline_rms_error")
_FOOTPRINT = ("flash", "ram", "cycles", "target")
_PHRASED = (*_ESTIMATES, *_FOOTPRINT, "rows_answered_by_rules", "equivalence")
# A spec up to this size shows the convex hull of each class.
_HULL_POINTS = 40
_HULL_INPUTS = 4


def as_json(network: Network) -> dict[str, Any]:
    report = asdict(network.report)
    del report["reasons"]
    return {
        **report.pop("facts"),
        **report,
        "columns": [asdict(column) for column in network.columns],
        "inputs": [item.name for item in network.inputs],
        "classes": list(network.classes),
        "outputs": [target.name for target in network.targets],
        "label": network.circuit.readout.label,
        "layers": [{"kind": layer.kind, "units": len(layer), "weights": layer.connections} for layer in network.layers],
    }


def as_text(network: Network) -> str:
    found = lines(network)
    width = max(len(name) for name, _ in found)
    return "\n".join(printable(f"{name:<{width}}  {text}") for name, text in found)


def lines(network: Network) -> list[tuple[str, str]]:
    """Each heading that has something to say, and its text."""
    report = network.report
    label = network.circuit.readout.label
    regression = any(target.type == "real" for target in network.targets)
    overruled = set(report.overruled_rows)
    wrong = tuple(line for line in report.wrong_rows if line not in overruled)
    every = [
        ("method", report.method),
        ("inputs", listing(f"{column.name}: {_type(column)}" for column in network.columns)),
        ("outputs", listing(f"{t.name}: {t.declaration}" if t.width else t.name for t in network.targets)),
        ("classes", listing(network.classes, 26)),
        ("label", f"column {label}" if label else ""),
        ("rules", _rules(network)),
        *fact_lines({name: value for name, value in report.facts.items() if name not in _PHRASED}),
        ("firmware", _firmware(report.facts)),
        ("expected", _expected(report.facts, len(network.targets))),
        *(("convex hull", hull) for hull in _hulls(network)),
        ("units", _units(network)),
        ("", _guard_units(network)),
        ("checked", _checked(report, regression)),
        *(("empty" if proof["empty"] else _VERDICTS[proof["verdict"]], proof["claim"]) for proof in report.proofs),
        ("wrong rows", "" if regression else _lines(wrong)),
        ("overruled", _overruled(report.overruled_rows)),
        ("outvoted", _lines(report.outvoted_rows, ", since other rows with the same inputs have another label")),
    ]
    return [(name, text) for name, text in every if text]


def _units(network: Network) -> str:
    """`8 in 3 layers, with 14 weights: 2 hyperplane units, 4 AND units, 2 OR units`."""
    layers = network.circuit.layers
    units: Counter[str] = Counter()
    for layer in layers:
        units[_KINDS.get(layer.kind, layer.kind)] += len(layer)
    weights = counted(network.circuit.connections, "weight")
    text = f"{units.total():,} in {counted(len(layers), 'layer')}, with {weights}"
    if len(units) == 1:
        return text
    return f"{text}: {listing(counted(count, f'{kind} unit') for kind, count in units.items())}"


def _guard_units(network: Network) -> str:
    """What the units are for that join rules and requires to the rest."""
    kinds = {layer.kind for layer in network.circuit.layers}
    if not (network.reasons.guarded and {"switch", "sum"} <= kinds):
        return ""
    return "the switch and sum units let a rule or a require override the rest of the network"


def _firmware(facts: dict[str, Any]) -> str:
    """What a network that was built to a budget takes."""
    if not all(name in facts for name in _FOOTPRINT):
        return ""
    flash, ram, cycles, target = (facts[name] for name in _FOOTPRINT)
    chip = TARGETS.get(target, target)
    return f"{flash:,} bytes of flash, {ram:,} bytes of RAM and at most {cycles:,} cycles on {chip}"


def _expected(facts: dict[str, Any], outputs: int) -> str:
    """What a method that has held rows aside expects on new ones."""
    accuracy, commonest, error, spread = map(facts.get, _ESTIMATES)
    if accuracy is not None:
        rows = "new rows that no rule answers" if facts.get("rows_answered_by_rules") else "new rows"
        return f"{accuracy:.1%} right on {rows}; always answering the commonest class gets {commonest:.1%}"
    if error is not None:
        pooled = ", over all the outputs together" if outputs > 1 else ""
        return f"an RMS error of {error:.4g} on new rows{pooled}; always answering the mean has {spread:.4g}"
    return ""


def _rules(network: Network) -> str:
    """The rules that stand in front of rows or of a network."""
    answered = network.report.facts.get("rows_answered_by_rules")
    if answered is None and network.reasons.inner is None:
        return ""
    text = listing(rule.text.removeprefix("rule ") for rule in network.reasons.rules)
    return text if answered is None else f"{text}; rules come first, and decide {counted(answered, 'row')} of the data"


def _overruled(lines: tuple[int, ...]) -> str:
    rows = counted(len(lines), "row")
    return f"a rule or a require contradicts the label of {rows}, {_lines(lines)}" if lines else ""


def _hulls(network: Network) -> list[str]:
    """`A has the corners (0, 4) (4, 0)` for each class, if the spec is small."""
    spec = network.spec
    if not (spec and spec.rows and spec.classes) or spec.network:
        return []
    if len(spec.rows) > _HULL_POINTS or len(spec.inputs) > _HULL_INPUTS:
        return []
    return [
        f"{label} has the {'corner' if len(corners) == 1 else 'corners'} {' '.join(map(point_text, corners))}"
        for label, corners in network.hulls.items()
    ]


def _checked(report: Report, regression: bool) -> str:
    """`4 rows, 0 wrong; 1 test case (expect): ok`."""
    parts = [report.facts["equivalence"]] if "equivalence" in report.facts else []
    if report.rows:
        rows = counted(report.rows, "row")
        allowed = " (which this method allows)" if report.wrong and report.ok else ""
        parts.append(rows if regression else f"{rows}, {report.wrong:,} wrong{allowed}")
    if report.expects:
        parts.append(f"{counted(report.expects, 'test case')} (expect)")
    if parts and (unproved := sum(proof["verdict"] != "holds" for proof in report.proofs)):
        parts.append(f"{counted(unproved, 'claim')} not proved")
    verdict = "ok" if report.ok else "FAILED"
    return f"{'; '.join(parts)}: {verdict}" if parts else ""


def _type(column: Column) -> str:
    if len(column.categories) > _LISTED_CATEGORIES:
        return f"{len(column.categories):,} categories"
    return column.declaration


def _lines(numbers: tuple[int, ...], why: str = "") -> str:
    """`on lines 3, 7`. Several rows of a spec may share a line."""
    distinct = list(dict.fromkeys(numbers))
    if not distinct:
        return ""
    noun = "line" if len(distinct) == 1 else "lines"
    return f"on {noun} {listing(distinct)}{why}"
