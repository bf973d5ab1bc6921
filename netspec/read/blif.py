"""Combinational BLIF files, as a Spec with a rule for each output."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from netspec.base import limits
from netspec.base.errors import NetspecError, Place, Problem, listing
from netspec.model.conditions import ALWAYS, NEVER, Bit, Condition
from netspec.model.domain import Column, Domain
from netspec.model.readout import Output
from netspec.model.spec import Spec
from netspec.model.words import buses
from netspec.read.blif_models import SEQUENTIAL_ADVICE, Cover, Instance, Line, Model, read_models
from netspec.read.covers import Covers

_CONSTANTS = {"$true": ALWAYS, "$false": NEVER, "$undef": NEVER}  # Yosys may leave their covers out
_STORAGE_CELL = re.compile(r"(?i)dff|latch|^\$_?(ff|sr|mem)(_|$)|^FD[CPRS]E?$")
_YOSYS = 'yosys -p "read_verilog IN.v; synth -flatten -auto-top; {}write_blif OUT.blif"'

_Signal = tuple[int, str]  # which copy of a model it is in, and its name there. The top model is copy 0
_Driver = tuple[Cover, list[_Signal]]  # and the signals that the cover reads


def read_blif(
    name: str,
    text: str,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    columns: Sequence[Column] = (),
    outputs: Sequence[Output] = (),
) -> Spec:
    if label is not None or ignore:
        raise NetspecError("a BLIF file has no columns to choose", Place(name), "leave out label and ignore")
    models = read_models(name, text)
    top, *unused = _tops(models)
    _check_hierarchy(top, models)
    _infer_ports(top)
    ins = [signal for signal, _ in top.inputs]
    outs = dict(top.outputs)
    for noun, names, declared in (("input", ins, columns), ("output", list(outs), outputs)):
        if not names:
            raise NetspecError(f"this circuit has no {noun}s", top.line.place(), f"list them after .{noun}s")
        if declared and [(item.name, item.type) for item in declared] != [(each, "bit") for each in names]:
            advice = f"leave the declaration out, or write: {noun}s {listing(names)}: bit"
            raise NetspecError(f"the declared {noun}s are not the bits of this file", Place(name), advice)
    circuit = _Flat(top, models)
    return Spec(
        Domain.of_columns(columns or (Column(signal, "bit") for signal in ins)),
        outputs=tuple(Output(signal, "bit") for signal in outs),
        rules=tuple(enumerate(circuit.condition((0, signal), line) for signal, line in outs.items())),
        notices=tuple(_notices(top, unused, models.values())),
        files=(name,),
    )


def _tops(models: dict[str, Model]) -> list[Model]:
    """The models that no other uses. The format puts the top one first, but Yosys may not."""
    used = {instance.model for model in models.values() for instance in model.instances}
    tops = [model for model in models.values() if model.name not in used and not model.blackbox]
    return tops or list(models.values())[:1]


def _notices(top: Model, unused: list[Model], models: Iterable[Model]) -> Iterator[str]:
    if not all(model.ended for model in models):
        yield "the file has no .end, so it may be cut short"
    for ports in (top.inputs, top.outputs):
        for bus, places in buses(name for name, _ in ports).items():
            if len(places) > 1 and places == sorted(places, reverse=True):
                last = len(places) - 1
                yield (
                    f"{bus}[{last}] is listed first, as Yosys does for a bus that is declared [0:{last}]. "
                    f"Assertions and Verilog take {bus}[0] as the lowest bit, so declare it [{last}:0] in your design"
                )
    if unused:
        yield f"the model {top.name} is read, and it does not use {listing(model.name for model in unused)}"
    if top.dont_cares:
        place = top.dont_cares.place()
        yield f"{place}: the don't-cares of .exdc are not used, so the network follows the circuit on every input"
    if repeated := [name for name, times in Counter(name for name, _ in top.outputs).items() if times > 1]:
        yield f".outputs repeats {listing(repeated)}; the network has each output once"


def _check_hierarchy(top: Model, models: dict[str, Model]) -> None:
    """Refuse what is not read in the models that are used, and a hierarchy that is too large to flatten."""
    uses: dict[str, list[str]] = {}
    pending = [top]
    while pending:
        model = pending.pop()
        if model.name not in uses:
            if model.refused:
                raise NetspecError(model.refused[:1])
            uses[model.name] = [instance.model for instance in model.instances]
            pending += [_model_of(instance, models) for instance in model.instances]
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"the model {cycle[0]} contains itself: {' uses '.join(cycle)}"
        raise NetspecError(message, models[cycle[0]].line.place(), "remove one of these .subckt lines") from None
    nodes: dict[str, int] = {}
    symbols: dict[str, int] = {}
    for name in order:
        model = models[name]
        nodes[name] = len(model.covers) + sum(1 + nodes[inner] for inner in uses[name])
        symbols[name] = sum(len(cover.reads) * len(cover.cubes) for cover in model.covers)
        symbols[name] += sum(len(instance.ports) + symbols[instance.model] for instance in model.instances)
        limits.check_logic(nodes[name], symbols[name], model.line.place())


def _model_of(instance: Instance, models: dict[str, Model]) -> Model:
    name = instance.model
    if name in models and not models[name].blackbox:
        return models[name]
    place = instance.line.place(name)
    if _STORAGE_CELL.search(name):
        advice = f"{SEQUENTIAL_ADVICE}, on a file from: {_YOSYS.format('async2sync; dffunmap; ')}"
        raise NetspecError(f"{name} is a flip-flop, a latch or a memory, which is not read", place, advice)
    message = f"the model {name} is a black box" if name in models else f"this file has no model {name}"
    raise NetspecError(message, place, f"add its logic to the file, or have Yosys spell it out: {_YOSYS.format('')}")


def _infer_ports(model: Model) -> None:
    """In a model that lists none, the inputs are what nothing drives, and the outputs are what nothing reads."""
    if not (model.inputs or model.outputs or model.instances):
        driven = {cover.drives: cover.line for cover in model.covers}
        read = {signal: cover.line for cover in model.covers for signal in cover.reads}
        model.inputs = [item for item in read.items() if item[0] not in driven]
        model.outputs = [item for item in driven.items() if item[0] not in read]


class _Flat:
    """The top model, with a copy of a model for each `.subckt`. A port is a wire from one copy to another."""

    def __init__(self, top: Model, models: dict[str, Model]) -> None:
        self.covers = Covers()
        self.drivers: dict[_Signal, _Driver] = {}
        self.known: dict[_Signal, Condition] = {(0, name): Bit(n) for n, (name, _) in enumerate(top.inputs)}
        self.copies = [top]
        for copy, model in enumerate(self.copies):  # the list grows on the way
            self._add(copy, model, models)

    def _add(self, copy: int, model: Model, models: dict[str, Model]) -> None:
        driven = [*model.inputs, *((cover.drives, cover.line) for cover in model.covers)]
        for cover in model.covers:
            self.drivers[copy, cover.drives] = cover, [(copy, name) for name in cover.reads]
        for instance in model.instances:
            inner = models[instance.model]
            _infer_ports(inner)
            inputs, outputs = dict(inner.inputs), dict(inner.outputs)
            for port, name in instance.ports.items():
                inside, outside = (len(self.copies), port), (copy, name)
                if port in inputs:
                    self.drivers[inside] = Cover(instance.line, [name], port, ["1"]), [outside]
                elif port in outputs:
                    self.drivers[outside] = Cover(instance.line, [port], name, ["1"]), [inside]
                    driven.append((name, instance.line))
                else:
                    advice = f"its ports are {listing([*inputs, *outputs])}"
                    raise NetspecError(f"the model {inner.name} has no port {port}", instance.line.place(port), advice)
            self.copies.append(inner)
        _check_driven_once(driven)

    def condition(self, root: _Signal, line: Line) -> Condition:
        """Logic that no output reads is never visited. There is no recursion, so circuits may be any depth."""
        path: dict[_Signal, None] = {}  # the signals that wait for the one at hand
        pending = [(root, line, False)]
        while pending:
            signal, reader, opened = pending.pop()
            if opened:
                cover, reads = self.drivers[signal]
                holds = self.covers.cover(cover.cubes, [self.known[each] for each in reads])
                self.known[signal] = holds if cover.value == "1" else self.covers.negated(holds)
                del path[signal]
            elif signal in path:
                raise self._loop(list(path)[list(path).index(signal) :])
            elif signal in self.known:
                continue
            elif signal in self.drivers:
                cover, reads = self.drivers[signal]
                path[signal] = None
                pending += [(signal, reader, True), *((each, cover.line, False) for each in reversed(reads))]
            elif signal[1] in _CONSTANTS:
                self.known[signal] = _CONSTANTS[signal[1]]
            else:
                raise self._undriven(signal, reader)
        return self.known[root]

    def _name(self, signal: _Signal) -> str:
        copy, name = signal
        return f"{name} of {self.copies[copy].name}" if copy else name

    def _loop(self, signals: list[_Signal]) -> NetspecError:
        message = f"these signals form a loop, in which each reads the next: {listing(map(self._name, signals), 20)}"
        advice = "netspec reads combinational logic: cut the loop, and make its two ends an input and an output"
        return NetspecError(message, self.drivers[signals[0]][0].line.place(signals[0][1]), advice)

    def _undriven(self, signal: _Signal, reader: Line) -> NetspecError:
        copy, name = signal
        advice = "list it after .inputs, or give it a cover with .names. In Yosys, setundef -undriven -zero makes it 0"
        if name in dict(self.copies[copy].inputs):
            advice = f"join it to a signal in each .subckt {self.copies[copy].name}"
        return NetspecError(f"nothing drives the signal {self._name(signal)}", reader.place(name), advice)


def _check_driven_once(driven: list[tuple[str, Line]]) -> None:
    first: dict[str, Line] = {}
    for name, line in driven:
        if name in first:
            advice = "a signal is an input, or the last name of one .names, or the output of one .subckt"
            problem = Problem(f"the signal {name} is driven twice", line.place(name), advice, first[name].place(name))
            raise NetspecError([problem])
        first[name] = line
