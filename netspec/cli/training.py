"""What `train` does with its arguments."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from netspec import api, compiler, pictures
from netspec.base.errors import NetspecError, Place
from netspec.cli.display import showing_progress, tell
from netspec.cli.outputs import spare_inputs
from netspec.cli.pictures import plot_training
from netspec.cli.sources import Source
from netspec.model.report import Report
from netspec.model.spec import Method, Spec
from netspec.network import Network, retrain, trainable
from netspec.read.source import parse_method
from netspec.synthesis import methods


def _with_trainer(spec: Spec) -> Spec:
    """A spec that names no method is trained by the perceptron rule or, for real outputs, by the delta rule."""
    if spec.method is not None:
        return spec
    if spec.network is not None:
        return replace(spec, method=compiler.trainer(spec.network, Report()) if spec.rows else None)
    method = Method("linear", {"rule": "delta"}) if spec.task == "reals" else Method("perceptron")
    return replace(spec, method=method)


def _trace_options(method: Method, trace: bool) -> dict[str, Any]:
    if trace and method.name == "backprop":
        raise NetspecError("only the perceptron and delta rules have a trace, and this training is by backprop")
    return {"trace": True} if trace else {}


def trained(
    source: Source, data: str | None, trace: bool, output: str | None, plot: str | None, fictive: bool
) -> Network:
    """Train a saved network or a spec, on DATA or else on the spec's own rows.

    A spec whose method trains needs nothing more. Any other spec is compiled first, and its network is trained.
    """
    outputs = [output, plot]
    if plot:
        pictures.format_of(plot)  # a bad name is refused before the work
    spare_inputs([data], outputs)
    if source.saved:
        network = replace(source, method=None).network(outputs)  # here --method says how to train, not how to build
        return _trained_further(network, source.method, source, data, trace, plot, fictive)

    spec = source.spec(outputs)
    further = None
    if data is None:
        spec = _with_trainer(spec)
    elif spec.network is not None and source.method:  # it says how to train on DATA
        further = source.method
        spec = replace(spec, method=None)
    method = compiler.chosen_method(spec)
    compiling_trains = data is None and methods.trains(method.name)
    with showing_progress():
        network = api.compile(spec, **_trace_options(method, trace and compiling_trains))
    tell(network.report.notices)
    if not compiling_trains:
        return _trained_further(network, further, source, data, trace, plot, fictive)
    if plot:
        plot_training(network, partial(api.compile, spec), plot, fictive=fictive)
    return network


def _trained_further(
    network: Network, method: str | None, source: Source, data: str | None, trace: bool, plot: str | None, fictive: bool
) -> Network:
    trainer = parse_method(method) if method else compiler.trainer(trainable(network), network.report)
    options = _trace_options(trainer, trace)
    with showing_progress():
        if data is not None:
            found = source.rows(data, network)
        elif network.spec and network.spec.rows:
            found = network.spec.rows, network.classes, ()
        else:
            raise NetspecError("this holds no rows to train on", Place(source.path), "give DATA too")
        result = retrain(network, found, method, options)
    tell(result.report.notices)
    if plot:
        plot_training(result, lambda **more: retrain(network, found, method, more), plot, fictive=fictive)
    return result
