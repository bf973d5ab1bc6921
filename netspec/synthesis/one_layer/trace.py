"""A training as the table that a textbook prints."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from netspec.model.report import Cause, Trace
from netspec.model.spec import Spec
from netspec.numeric.exact import point_text, written
from netspec.synthesis.one_layer.rules import DELTA, WINNER, Numbers
from netspec.synthesis.one_layer.training import DELTA_DIGITS, Outcome, Settings

_FICTIVE = "The net input is w.x, where x ends with a fictive input of -1, and w with the threshold."


def _one_or_tuple(texts: Iterable[str]) -> str:
    every = list(texts)
    return every[0] if len(every) == 1 else f"({', '.join(every)})"


def _weights_text(weights: Numbers) -> tuple[str, str]:
    return " ".join(point_text(unit[:-1]) for unit in weights), _one_or_tuple(map(written, weights[:, -1]))


def _conventions(spec: Spec, settings: Settings, start: Numbers, fictive: bool) -> tuple[str, ...]:
    lines = [_FICTIVE if fictive else "The net input is w.x + b, for the weights w, the input x and the bias b."]
    names = ", ".join(map(str, spec.classes))
    if settings.rule == DELTA:
        update = "After each row, w += rate * (target - output) * x"
        lines.append(f"The output is the net input. Numbers are exact up to {DELTA_DIGITS} digits.")
    elif settings.rule == WINNER:
        when = "unit i wins in place of the target's unit d"
        if settings.margin is not None:
            when = f"the target's unit d leads the best other unit i by at most {written(settings.margin)}"
        update = f"When {when}, w[i] -= rate * x and w[d] += rate * x"
        lines.append(f"The units are {names}. The largest wins; in a tie, the first.")
    else:
        when = "When the output is wrong"
        if settings.margin is not None:
            when = f"When d times the net input is at most {written(settings.margin)}"
        update = f"{when}, w += rate * d * x"
        lines.append(f"The output is +1 if its net input is {'above' if settings.strict else 'at least'} 0, else -1.")
        if not spec.classes:
            lines.append("The target d is -1 for bit 0, and +1 for bit 1.")
        elif len(start) == 1:
            lines.append(f"The target d is -1 for {spec.classes[0]}, and +1 for {spec.classes[1]}.")
        else:
            lines.append(f"The units are {names}. The target d is +1 for the row's own class, else -1.")
    bias = "b changes in the same way, with 1 in place of x" if settings.learn_bias else "b is not learned"
    rate = "the smallest whole number that puts the row right" if settings.rate is None else written(settings.rate)
    order = "in the order given" if settings.shuffle is None else f"shuffled for each pass (seed {settings.shuffle})"
    weights, biases = _weights_text(start)
    first = f"w = {weights} and b = {biases}"
    if fictive:
        bias = "that includes the threshold" if settings.learn_bias else "the threshold is not learned"
        first = "w = " + " ".join(point_text([*unit[:-1], -unit[-1]]) for unit in start)
    return (*lines, f"{update}; {bias}.", f"The rate is {rate}. Rows come {order}.", f"At first, {first}.")


def _output_text(spec: Spec, settings: Settings, nets: list[Fraction]) -> str:
    if settings.rule == DELTA:
        return _one_or_tuple(map(written, nets))
    if settings.rule == WINNER:
        return str(spec.classes[nets.index(max(nets))])
    return _one_or_tuple("+1" if net > 0 or (net == 0 and not settings.strict) else "-1" for net in nets)


def _target_text(spec: Spec, settings: Settings, targets: Numbers) -> str:
    if settings.rule == DELTA:
        return _one_or_tuple(map(written, targets))
    if settings.rule == WINNER:
        return str(spec.classes[int(targets[0])])
    return _one_or_tuple({-1: "-1", 0: "any", 1: "+1"}[int(target)] for target in targets)


def make_trace(spec: Spec, targets: Numbers, start: Numbers, settings: Settings, outcome: Outcome) -> Trace:
    assert spec.rows is not None
    columns = ("pass", "row", "input", "net input", "output", "target", "new weights", "new bias")
    rows = []
    states = [start]
    weights, biases = _weights_text(start)
    for step in outcome.steps:
        if step.weights is not None:
            states.append(step.weights)
            weights, biases = _weights_text(step.weights)
        point = point_text(spec.rows.x[step.row])
        nets = _one_or_tuple(map(written, step.nets))
        output = _output_text(spec, settings, step.nets)
        target = _target_text(spec, settings, targets[step.row])
        rows.append((str(step.epoch), str(step.row + 1), point, nets, output, target, weights, biases))
    floats = tuple(state.astype(np.float64) for state in states)
    causes = tuple(Cause(n, step.epoch, step.row) for n, step in enumerate(outcome.steps) if step.weights is not None)
    usual, fictive = (_conventions(spec, settings, start, fictive) for fictive in (False, True))
    return Trace(usual, columns, tuple(rows), floats, causes, fictive)
