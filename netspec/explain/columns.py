"""The columns by importance, each with a phrase on how it acts."""

from __future__ import annotations

import numpy as np

from netspec.analysis.effects import Curve, Effects, Importance, Measure, value_text
from netspec.base.errors import counted, listing
from netspec.explain.step import Block, Step, Table
from netspec.model.domain import Column
from netspec.numeric.exact import Floats, rounded, written

_MOST_COLUMNS = 30
_MOST_PHRASES = 12  # each needs a curve
_MOST_UNUSED = 60
_WIGGLE = 0.05  # of a curve's height: a smaller move is not called a rise or a fall
_FLAT = 0.4  # a curve that is lower than this share of the mean change of single rows hides the column's effect
_COSTS: dict[Measure, str] = {
    "accuracy": "the accuracy that is lost, in percentage points,",
    "log loss": "how much the log loss grows",
    "error": "how much the root-mean-square error grows",
    "relative error": "how much the root-mean-square error grows, in each output's standard deviations,",
}


def columns_step(found: Effects) -> Step:
    columns = found.circuit.domain.columns
    shown = found.ranking[:_MOST_COLUMNS]
    if not shown:
        return Step("Columns", "The network reads no column, so it gives every row the same answer.", [])
    names = [columns[each.position].name for each in shown]
    figures = [found.loss_text(each) for each in shown]
    name_width = min(max(map(len, names)), 30)
    figure_width = max(map(len, figures))
    phrases = [_phrase(found, each) if n < _MOST_PHRASES else "" for n, each in enumerate(shown)]
    rows = list(zip(names, figures, phrases, strict=True))
    plain = [f"{name:<{name_width}}  {figure:>{figure_width}}  {phrase}".rstrip() for name, figure, phrase in rows]
    lines: list[Block] = [Table([("column", "importance", "effect"), *rows], plain)]
    if len(found.ranking) > len(shown):
        lines.append(f"... and {counted(len(found.ranking) - len(shown), 'more column')}")
    if found.unused:
        lines.append(f"Not used: {listing((columns[n].name for n in found.unused), _MOST_UNUSED)}.")
    answer = "output" if found.circuit.targets else "probability"
    intro = (
        f"The number is a column's importance: {_COSTS[found.measure]} when its values are shuffled among "
        f"{counted(len(found.sample), 'row')}. Its effect follows: how the mean {answer} changes when every row is "
        "given the same value in that column, and keeps its other values."
    )
    return Step("Columns", intro, lines)


def _phrase(found: Effects, importance: Importance) -> str:
    """How the column moves the class or the output that it moves most."""
    circuit = found.circuit
    column = circuit.domain.columns[importance.position]
    curve = found.curve(importance.position)
    heights = np.ptp(curve.means, axis=0)
    answer = 1 if len(circuit.classes) == 2 else int((heights / found.scales).argmax())
    if heights[answer] < _FLAT * importance.change[answer] and not curve.partial:
        return "its effect depends on other columns, and is small on average"
    means = curve.means[:, answer]
    if circuit.targets:
        subject = circuit.targets[answer].name
        places = 2 - int(np.floor(np.log10(heights[answer] or 1)))
        texts = [written(round(mean, places)) for mean in means.tolist()]
    else:
        subject = f"P({circuit.classes[answer]})"
        texts = [f"{mean:.0%}" if heights[answer] >= 0.05 else f"{mean:.1%}" for mean in means]
    if len(set(texts)) == 1:
        return f"{subject} stays near {texts[0]}"
    if column.categories:
        return f"{subject} {_over_categories(column, curve, means, texts)}"
    return f"{subject} {_along_numbers(curve.values, means, texts)}"


def _over_categories(column: Column, curve: Curve, means: Floats, texts: list[str]) -> str:
    def those_like(end: int) -> str:
        alike = (value for value, text in zip(curve.values, texts, strict=True) if text == texts[end])
        return f"{texts[end]} for {listing((value_text(column, value) for value in alike), 3)}"

    scope = ", of the commonest categories" if curve.partial else ""
    return f"is {those_like(int(means.argmax()))}; the lowest is {those_like(int(means.argmin()))}{scope}"


def _along_numbers(values: Floats, means: Floats, texts: list[str]) -> str:
    if np.isnan(values[-1]):
        if len(values) == 1:
            return f"is {texts[-1]} if missing"
        return f"{_along_numbers(values[:-1], means[:-1], texts[:-1])}; {texts[-1]} if missing"
    if len(set(texts)) == 1:
        return f"stays near {texts[0]}"
    short = rounded(values, 4)
    if len(np.unique(short)) < len(values):
        short = values

    def at(n: int) -> str:
        return f"{texts[n]} at {written(values[n] if values[n] % 1 == 0 else short[n])}"

    slack = _WIGGLE * np.ptp(means)
    for verb, heights in (("rises", means), ("falls", -means)):
        if (np.maximum.accumulate(heights) - heights).max() <= slack:
            # Level stretches at the two ends are left out, so that a step is told where it happens.
            start = np.flatnonzero(heights <= heights[0] + slack / 5)[-1]
            end = np.flatnonzero(heights >= heights[-1] - slack / 5)[0]
            return f"{verb} from {at(start)} to {at(end)}"
    turns = sorted({0, *_largest_fall(means), *_largest_fall(-means), len(means) - 1})
    return f"goes up and down: {', '.join(map(at, turns))}"


def _largest_fall(heights: Floats) -> tuple[int, int]:
    """Where it starts and ends."""
    end = int((np.maximum.accumulate(heights) - heights).argmax())
    return end - int(heights[end::-1].argmax()), end
