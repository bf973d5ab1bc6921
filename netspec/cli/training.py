"""What `train` does with its arguments."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from netspec import api, compiler, methods
from netspec.cli.display import showing_progress, tell
from netspec.cli.sources import Source, spare_inputs
from netspec.errors import NetspecError, Place
from netspec.read.data import read_rows
from netspec.read.source import parse_method
from netspec.spec import Method


def _trains(method: Method) -> bool:
    return method.name in methods.METHODS and hasattr(methods.module(method.name), "resume")


def _tracing(method: Method, trace: bool) -> dict[str, bool]:
    if trace and method.name == "backprop":
        raise NetspecError("only the perceptron and delta rules have a trace, and this training is by backprop")
    return {"trace": True} if trace else {}


def trained(source: Source, data: str | None, trace: bool, outputs: Iterable[str | None]) -> api.Network:
    """With no DATA, a spec is trained on its own rows: by its method, or after it, if that only constructs."""
    spare_inputs([data], outputs)
    if source.saved:
        network, method = replace(source, method=None).network(outputs), source.method
    else:
        spec, method = source.spec(outputs), None
        if spec.method is None and data is None:
            spec = replace(
                spec, method=Method("linear", {"rule": "delta"}) if spec.task == "reals" else Method("perceptron")
            )
        last = data is None and _trains(compiler.chosen_method(spec))
        with showing_progress():
            network = api.compile(spec, **_tracing(compiler.chosen_method(spec), trace and last))  # type: ignore[arg-type]
        tell(network.report.notices)
        if last:
            return network
    options = _tracing(parse_method(method) if method else compiler.trainer(network, network.report), trace)
    with showing_progress():
        if data is not None:
            label = source.label or network.label
            found = read_rows(
                data,
                network.inputs,
                classes=network.classes,
                outputs=network.targets,
                label=label,
                encoding=source.encoding,
            )
        elif network.spec and network.spec.rows:
            found = network.spec.rows, network.classes, ()
        else:
            raise NetspecError("this holds no rows to train on", Place(source.path), "give DATA too")
        network = api.retrain(network, found, method, options)
    tell(network.report.notices)
    return network
